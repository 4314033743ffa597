"""The document model, locators, layout analysis and table handling that parsers share."""
