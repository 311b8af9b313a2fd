"""The embedded Ray, and Ray Data, Train and Tune."""
