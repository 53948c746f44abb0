"""The portal's forms. They gather text; the services hold the rules."""
