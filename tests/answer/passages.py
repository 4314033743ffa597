"""Runs a file through the parser and the chunker, to get the passages that answers quote."""

from pkb.common.results import copy_passage
from pkb.common.settings import Settings
from pkb.passage.v1.passage_pb2 import Passage
from pkb.retrieval.v1.retrieval_pb2 import Result
from pkb_ingest.chunking.chunker import chunk_blocks
from pkb_ingest.parsers.common.source import ParserOptions, Source
from pkb_ingest.parsers.runner import parse_source


def create_source(directory, name, content):
    path = directory / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    options = ParserOptions.from_settings(Settings(_env_file=None))
    return Source(path, name, path.suffix[1:], options)


def parse_passages(source):
    chunks = chunk_blocks(block for part in parse_source(source) for block in part.blocks)
    name = source.filename
    return [
        Passage(chunk_id=f"{name}-{n}", file_id=name, source=name, chunk=chunk)
        for n, chunk in enumerate(chunks)
    ]


def create_result(passage):
    result = Result()
    copy_passage(passage, result)
    return result


def parse_results(directory, name, content):
    return list(map(create_result, parse_passages(create_source(directory, name, content))))
