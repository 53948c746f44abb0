"""`zone-counts`: people in zones and trips between them, by time of day, with intervals."""
