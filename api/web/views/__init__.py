"""The data of the plan's page and the front's."""
