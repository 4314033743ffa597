"""A real llama.cpp server with a small model, which is converted to GGUF once."""

import contextlib
import json
import os
import subprocess

import httpx

from pkb.common.settings import Settings
from pkb_index.inference.model_files import resolve_model_directory
from testkit.polling import wait_until
from testkit.ports import find_free_ports

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def convert_model(output_path):
    import gguf
    from safetensors.torch import load_file

    directory = resolve_model_directory(MODEL, is_reranker=True)
    config = json.loads((directory / "config.json").read_text())
    writer = gguf.GGUFWriter(output_path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    tokenizer = json.loads((directory / "tokenizer.json").read_text())
    vocabulary = tokenizer["model"]["vocab"]
    special_tokens = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if t in special_tokens else gguf.TokenType.NORMAL for t in tokens]
    )
    gguf.SpecialVocab(directory, load_merges=True).add_to_gguf(writer, quiet=True)

    tensor_names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for name, tensor in load_file(directory / "model.safetensors").items():
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates adjacent dimensions; transformers pairs the two halves of a head.
            halves = tensor.reshape(-1, 2, head_size // 2, tensor.shape[1])
            tensor = halves.swapaxes(1, 2).reshape(tensor.shape)
        values = (tensor.half() if tensor.ndim == 2 else tensor.float()).numpy()
        writer.add_tensor(tensor_names.get_name(name, try_suffixes=[".weight"]), values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextlib.contextmanager
def run_llama_server(*options):
    """Yield the server's base URL. Its output is deterministic."""
    model_path = Settings().cache / "tests" / f"{MODEL.partition('/')[2]}.gguf"
    if not model_path.exists():
        model_path.parent.mkdir(parents=True, exist_ok=True)
        convert_model(partial_path := model_path.with_suffix(f".{os.getpid()}.partial"))
        partial_path.rename(model_path)
    (port,) = find_free_ports(1)
    command = ["llama-server", "--model", model_path, "--port", str(port), "--temp", "0"]
    command += ["--threads", "1", "--parallel", "1", *options]
    with subprocess.Popen(command) as process:

        def is_ready():
            assert process.poll() is None, f"llama-server exited with {process.returncode}."
            with contextlib.suppress(httpx.TransportError):
                return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success

        try:
            wait_until(is_ready, 120)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()
