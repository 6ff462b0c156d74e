"""What is known of each program: one entry for it, in one of these files. Data only.

An entry is `NAMES: KIND; CLAUSE; CLAUSE`. A line indented by two spaces is one more clause, and one
indented by four continues the line before. `a|b` in NAMES makes b another name of a.

KIND says how the program is judged where no rule matches:

    read     changes nothing            list     the same, and its operands are files
    show     prints those files         search   the same, after a pattern
    make     writes just its operands   edit     writes its operands, and others
    write    changes something          other    by destroying verbs, and never as a read
    tool     by the verb of its subcommand, which can be trusted: `list` reads, `create` writes
    cloud    the same, with nouns before the verb: `az storage account list`
    prose    its operands are topics, files or people, and hold no verb: `tldr kill`
    dashed   `a-b` is `a b`             download prints or saves what it fetches

Any other kind has a handler of its own: see `HANDLERS` in `readers/code.py`.

A clause `PATTERN -> VERDICT` is a rule, and the first that matches wins. A verdict is `read`,
`write`, `unknown`, or a key of `KINDS` or `CAUTIONS` in `verdicts.py`. In a pattern:

    a|b      the next operand is a or b, in any case; `*` in it stands for any text
    ...      any number of operands
    $        there is no further operand
    <        something is piped into it
    -f|--x   one of these options is given, anywhere; `-rf` also counts as each of its letters
    -X=put   it is given with that value, which may hold a `*`; `-get*` is any option that starts so
    !-n|--y  none of these options is given
    ^-l|--z  one of these is the first argument, and there is no other option

A clause `WORDS => EFFECT TRAITS` says that the program starts a command. WORDS are its subcommands,
a `_` for each operand before the command, and options that take a value. EFFECT is its own. TRAITS:

    joined   it hands its words to a shell      assigns  `NAME=value` may come first
    remote   on another machine                 elevated as another user

Any other clause is a keyword, and mostly a list of options:

    values   take a value                       data     take a value that is only data
    code     take a shell command               source   take text in the program's `language`
    script   take a file in that language       outputs  take a file that is written
    steers   make it do something of its own    idles    keep a wrapper from starting anything
    rehearses  are its short `--dry-run`        halts    a lone `-h` is no request for help
    deaf     no `--dry-run` or `--help` excuses it       windows  options start with `/` or `-`
    detaches what it starts may outlast it              backgrounds  make it do so
    versioned  its name may end in a version    runs     a subcommand may be a script or a program
    attached take a value that is joined on       long     `-abc` is one option, and not three
    keeps    its files still hold what they held        mirrors  `VERB A B` makes B the same as A
    replaces it writes its file from the start, unless told to append
    suffix   it packs `a` into a file with this ending, or unpacks that if its name holds `un`
    filters  its pattern is a program, which a result must not become part of
    action   an action of this name takes its arguments: git {"args": ["reset", "--hard"]}
    file     its first operand is a database file, and the others are SQL; `operands`: all are
"""
