"""The programming languages whose source files are accepted."""

# Each name is an alias in both Pygments and highlight.js, and the info string of a code fence.
_EXTENSIONS_BY_LANGUAGE = {
    "bash": ("sh", "bash", "zsh"),
    "c": ("c", "h"),
    "cpp": ("cpp", "cc", "cxx", "hpp", "hh", "hxx", "cu"),
    "csharp": ("cs",),
    "css": ("css",),
    "dart": ("dart",),
    "fortran": ("f90", "f95"),
    "go": ("go",),
    "haskell": ("hs",),
    "java": ("java",),
    "javascript": ("js", "mjs", "cjs", "jsx"),
    "julia": ("jl",),
    "kotlin": ("kt", "kts"),
    "lua": ("lua",),
    "matlab": ("m",),
    "ocaml": ("ml", "mli"),
    "perl": ("pl", "pm"),
    "php": ("php",),
    "powershell": ("ps1",),
    "python": ("py", "pyi"),
    "r": ("r",),
    "ruby": ("rb",),
    "rust": ("rs",),
    "scala": ("scala",),
    "scheme": ("scm", "rkt"),
    "sql": ("sql",),
    "swift": ("swift",),
    "typescript": ("ts", "tsx"),
    "verilog": ("v", "sv"),
}

LANGUAGE_BY_EXTENSION = {
    extension: language
    for language, extensions in _EXTENSIONS_BY_LANGUAGE.items()
    for extension in extensions
}
