"""The steps of revision 0002, one module for each change."""
