"""Measure `decompose` on whole projects, beside real tokenizers and each language's own resolver.

    pip install bpe-openai 'tokenizers<1' huggingface_hub
    python benchmarks/decompose_projects.py FOLDER... [--typescript FOLDER] [--go PROGRAM]

`--typescript` names the npm package `typescript`, version 5. `--go` needs a project whose
dependencies are vendored or already downloaded.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from task_planner.decompose import decompose  # noqa: E402

PIECE = 100_000  # characters; bpe-openai refuses a very long text
TYPESCRIPT = """
const ts = require(process.argv[1]), path = require("path"), options = {}, edges = [];
const host = {...ts.sys, onUnRecoverableConfigFileDiagnostic() {}, readDirectory: () => []};
for (const file of JSON.parse(require("fs").readFileSync(0, "utf8"))) {
  const config = ts.findConfigFile(path.dirname(file), ts.sys.fileExists);
  options[config] ??= config ? ts.getParsedCommandLineOfConfigFile(config, {}, host).options : {};
  for (const {fileName} of ts.preProcessFile(ts.sys.readFile(file), true, true).importedFiles) {
    const found = ts.resolveModuleName(fileName, file, options[config], ts.sys).resolvedModule;
    if (found) edges.push([file, found.resolvedFileName]);
  }
}
console.log(JSON.stringify(edges));
"""


def tokenizers():
    import bpe_openai
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    smol = hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json")
    names = ("cl100k_base", "o200k_base")
    return {name: bpe_openai.get_encoding(name).encode_ordinary for name in names} | {
        "SmolLM2": Tokenizer.from_file(smol).encode
    }


def measure_tokens(folder, result, encoders):
    """A file that is reported as oversized is left out: no bound is promised for it."""
    bound = result.config.max_tokens_per_subplan
    leaves = [leaf for leaf in result.leaves if leaf.tokens <= bound]
    texts = [
        [(folder / file).read_bytes().decode(errors="replace") for file in leaf.files]
        for leaf in leaves
    ]
    for name, encode in encoders.items():
        counts = [
            sum(len(encode(t[at : at + PIECE])) for t in files for at in range(0, len(t), PIECE))
            for files in texts
        ]
        print(
            f"  {name}: {sum(count > bound for count in counts)} of {len(leaves)} leaves over,"
            f" the fullest at {max(counts) / bound:.0%};"
            f" {sum(counts) / sum(leaf.tokens for leaf in leaves):.0%} of the estimate"
        )


def by_typescript(folder, files, package):
    sources = [str(folder / file) for file in files if file.endswith((".ts", ".tsx"))]
    command = ["node", "-e", TYPESCRIPT, str(package.resolve())]
    edges = json.loads(subprocess.check_output(command, input=json.dumps(sources).encode()))
    return {tuple(os.path.relpath(path, folder) for path in edge) for edge in edges}


def by_go(folder, program):
    """Return pairs of package folders."""
    command = [
        program,
        "list",
        "-e",
        "-deps",
        "-f",
        "{{.ImportPath}}|{{.Dir}}|{{.Imports}}",
        "./...",
    ]
    rows = subprocess.check_output(command, cwd=folder, text=True).splitlines()
    rows = [row.split("|") for row in rows]
    homes = {name: os.path.relpath(home, folder) for name, home, _ in rows if home}
    return {
        (homes.get(name), homes.get(other))
        for name, _, imports in rows
        for other in imports.strip("[]").split()
    }


def compare(peer, ours, theirs, known):
    theirs = {(a, b) for a, b in theirs if a != b and a in known and b in known}
    if theirs:
        print(
            f"  {len(ours & theirs):,} of {peer} {len(theirs):,}, and {len(ours - theirs):,} more"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--typescript", type=Path)
    parser.add_argument("--go")
    options, encoders = parser.parse_args(), tokenizers()
    for folder in map(Path.resolve, options.folders):
        result = decompose(folder)
        print(
            f"{folder.name}: {len(result.edges):,} imports, {len(result.unresolved):,} unresolved,"
            f" {len(result.oversized)} files oversized"
        )
        files = set(result.root.files)
        if options.typescript:
            ours = {(a, b) for a, b in result.edges if a.endswith((".ts", ".tsx"))}
            compare("TypeScript's", ours, by_typescript(folder, files, options.typescript), files)
        if options.go:
            homes = {file: os.path.dirname(file) or "." for file in files if file.endswith(".go")}
            ours = {(homes[a], homes[b]) for a, b in result.edges if a in homes}
            compare("go list's", ours, by_go(folder, options.go), set(homes.values()))
        measure_tokens(folder, result, encoders)


if __name__ == "__main__":
    main()
