"""The image parser, image loading and OCR."""
