"""Generates Jupyter notebooks."""

import json


def create_markdown_cell(source: str) -> dict:
    return {"cell_type": "markdown", "metadata": {}, "source": source.splitlines(keepends=True)}


def create_code_cell(source: str, *outputs: dict) -> dict:
    return create_markdown_cell(source) | {"cell_type": "code", "outputs": list(outputs)}


def create_stream_output(text: str) -> dict:
    return {"output_type": "stream", "name": "stdout", "text": text}


def create_notebook(*cells: dict, language: str = "python") -> bytes:
    metadata = {"kernelspec": {"language": language}}
    return json.dumps({"nbformat": 4, "metadata": metadata, "cells": cells}, indent=1).encode()
