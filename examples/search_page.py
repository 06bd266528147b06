"""Exports the sentence search as a web page. The page needs no Python, only a web server.

One module holds the encoder at three lengths and the ranking, with one copy of the weights. The model is
Xenova/all-MiniLM-L6-v2 (Apache 2.0), from the Hugging Face hub.
"""

import argparse
import json
import shutil
from pathlib import Path

import numpy as np
from search import BATCH, LONGEST, REPOSITORY, SENTENCES, embed, hf_hub_download, read_model, read_sentences, tokens

import shaderray as sr

LENGTHS, SHOWN = (16, 64, LONGEST), 5


def export_page(tokenizer, model, vocabulary, sentences, folder):
    batches = (tokens(tokenizer, sentences[start : start + BATCH]) for start in range(0, len(sentences), BATCH))
    vectors = sr.concatenate([embed(model, inputs) for inputs in batches])
    query = sr.zeros_like(vectors[0])  # the functions write to it, so it is state that stays on the GPU

    def read(ids):
        """Add some tokens to the query. Zeros are padding."""
        is_token = ids != 0
        states = model(input_ids=ids, attention_mask=is_token, token_type_ids=0 * ids)["last_hidden_state"]
        query[...] += states.sum((0, 1), where=is_token[..., None])

    def rank():
        """Return the scores and the places of the nearest sentences, and begin a new query."""
        scores = vectors @ query / sr.linalg.norm(query)
        query[...] = 0
        return sr.nn.top_k(scores, min(SHOWN, len(sentences)))

    sr.export({"read": [(read, np.ones((1, length), "i4")) for length in LENGTHS], "rank": rank}, path=folder)
    (folder / "texts.json").write_text(json.dumps({"vocabulary": vocabulary, "sentences": sentences}))
    shutil.copyfile(Path(__file__).with_name("search.html"), folder / "search.html")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--file", type=Path, help="UTF-8 text to search, a sentence a line")
    parser.add_argument("-o", "--output", type=Path, default=Path("search-page"), help="the folder to write")
    options = parser.parse_args()
    try:
        sentences = read_sentences(options.file) if options.file else SENTENCES
        described = json.loads(Path(hf_hub_download(REPOSITORY, "tokenizer.json")).read_bytes())
        with sr.default_device("cpu"):
            export_page(*read_model(), described["model"]["vocab"], sentences, options.output)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    print(f"Wrote {options.output}. In that folder, run `python -m http.server --bind 127.0.0.1`,")
    print("and open http://127.0.0.1:8000/search.html")


if __name__ == "__main__":
    main()
