"""Records to frames, statistics, tables and figures. Calls no model."""
