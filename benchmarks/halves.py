"""The real tables in two halves. Constants are tuned on the first alone, and the second is reported apart."""

TUNING = (
    *("tables/adult", "tables/acs", "tables/mushroom", "tables/blood", "as-found/loans", "as-found/mpls-stops"),
    *("tables/cdnow", "histories/nafld-people", "histories/nafld-labs", "histories/survey-persons"),
)
HELD_OUT = (
    *("tables/bank", "tables/magic", "tables/nursery", "as-found/gss-wages", "as-found/cps-tax"),
    *("histories/survey-households", "histories/nafld-events", "histories/journey-transactions"),
)
