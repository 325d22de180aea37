"""Chen 2009 from section 3 on: bursty features, and their groups, which are topics and communities."""
