"""`burstwatch fit`: the reader and the judge, from labelled boards."""
