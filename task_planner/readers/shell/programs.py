"""What is known of programs by name. Data only; `rulebook.py` has what depends on arguments."""

from ..words import word_set

# These change nothing, whatever their arguments, unless the rulebook says otherwise.
# The operands of the first group are files; those of the second are a pattern and then files.
FILE_READERS = word_set("""
    ag b2sum base32 base64 basenc bat bzcat cat cksum cmp col colordiff column comm cut df diff
    diff3 dir du egrep exa expand eza fgrep file findstr fmt fold getfacl grep head hexdump join
    jq less ls lsattr md5 md5sum more namei nl nm objdump od otool paste pr readelf readlink
    realpath rev rg sha1sum sha224sum sha256sum sha384sum sha512sum shasum shuf size sort stat
    strings sum tac tail tree tsort unexpand uniq vdir wc xxd xzcat yq zcat zgrep zipinfo zstdcat
    iconv xmllint gc gci gi get-content get-childitem get-item get-filehash select-string
    test-path import-csv
""")
PATTERN_FIRST = word_set("ag egrep fgrep findstr grep jq rg yq zgrep")
READERS = word_set("""
    : [ [[ apropos arch basename bc blkid break cal caller case clear cls compgen continue date
    dig dirname dirs dmesg driverquery echo env exit expr factor false fd fdfind findmnt finger
    for free getconf getent getmac getopts groups help history host hostid hostname id iostat ipcs
    jobs journalctl last locale locate logname look lsb_release lsblk lscpu lshw lsmem lsmod lsns
    lsof lspci lsusb man mdfind mpstat ncal netstat nproc nslookup numfmt pgrep pidof ping pmap
    printenv printf ps pstree pwd pwdx return select seq set shift shopt sleep ss sw_vers
    systeminfo tasklist test times tput tr traceroute tracert true tty type ulimit umask uname
    unalias unset uptime users ver vm_stat vmstat w wait whatis where whereis which who whoami
    whois yes apt-cache dpkg-query lvs vgs pvs lvdisplay vgdisplay pvdisplay top
    compare-object convertfrom-csv convertfrom-json convertto-csv convertto-json format-hex
    format-list format-table format-wide group-object join-path measure-object out-host out-null
    out-string resolve-path select-object sort-object split-path test-connection where-object
    write-host write-output foreach-object measure ft fl gps gsv gcm
""")
# These create or change the files that are their operands.
FILE_WRITERS = word_set("""
    bunzip2 bzip2 gunzip gzip md mkdir mkfifo mktemp new-item ni add-content set-content out-file
    export-csv touch unxz xz zstd dos2unix unix2dos
""")
WRITERS = word_set("""
    7z addgroup adduser ar cpio csplit groupadd mount patch split ssh-keygen tar unzip useradd zip
    compress-archive expand-archive
""")
DELETERS = word_set("""
    rm rmdir unlink shred srm wipe rimraf del erase rd deltree ri remove-item sdelete trash-rm
""")
COPIERS = word_set("cp install ln scp rsync copy copy-item cpi xcopy robocopy")
MOVERS = word_set("mv move move-item mi ren rename-item")
DOWNLOADERS = word_set("""
    curl wget fetch http https xh aria2c lynx iwr irm invoke-webrequest invoke-restmethod
""")
SHELLS = word_set("sh bash zsh dash ash ksh mksh csh tcsh fish nu")
# Other interpreters, with the options that take source code.
INTERPRETERS = {
    "perl": "-e -E",
    "ruby": "-e",
    "node": "-e -p --eval --print",
    "php": "-r",
    "lua": "-e",
    "rscript": "-e",
    "osascript": "-e",
    "mongo": "--eval",
    "mongosh": "--eval",
}
# Database clients, with the options that take SQL. "" means the operands after the first.
SQL_CLIENTS = {
    "psql": "-c --command",
    "mysql": "-e --execute --init-command",
    "mariadb": "-e --execute --init-command",
    "mycli": "-e --execute",
    "sqlite": "",
    "sqlite3": "",
    "duckdb": "",
    "sqlcmd": "-q -Q",
    "invoke-sqlcmd": "-query",
    "clickhouse-client": "-q --query",
    "cqlsh": "-e --execute",
    "snowsql": "-q --query",
    "usql": "-c --command",
    "trino": "--execute",
    "hive": "-e",
    "beeline": "-e",
    "spark-sql": "-e",
    "sqlplus": "-",
}

# Tools with subcommands whose verbs can be trusted: `list` reads and `create` writes.
TOOLS = word_set("""
    apk apt apt-get aptitude asdf brew bun bundle cargo choco composer conda crictl dnf docker
    docker-compose dotnet flatpak gem git go gsutil helm hg hostnamectl kind kubectl launchctl
    localectl loginctl lxc mamba micromamba minikube nerdctl networkctl npm nvm oc pip pipenv pipx
    pnpm podman poetry port pulumi pyenv rclone rustup scoop snap svn systemctl terraform
    timedatectl tofu uv vagrant virsh winget yarn yum zfs zpool zypper
""")
# The same, where the verb comes after any number of nouns: `az storage account list`.
CLOUD_TOOLS = word_set("""
    aws az bq doctl eksctl flyctl gcloud gh glab hcloud heroku ibmcloud linode-cli oci openstack scw
""")
ALL_TOOLS = TOOLS | CLOUD_TOOLS
# Nouns that may stand between a tool and its verb: `docker image ls`.
GROUPS = word_set("""
    box buildx builder bundle cache compose config container context dependency env image images
    machine manifest mod module network node notes org owner pin pip plugin pod python remote repo
    rollout secret self service services snapshot source stack stash state submodule system target
    team token tool toolchain volume workspace worktree
""")
READING_VERBS = word_set("""
    cat describe diff doctor du events explain get help history info inspect list log
    logs ls outdated ps query search show stats status top tree version view whoami why
""")
NOUN_VERBS = word_set("""
    backup build config diff events export history info label link log logs lock query run schedule
    search stats status tag version
""")
# Their operands are topics, files or people: `tldr kill`.
NO_SUBCOMMANDS = word_set("""
    cheat code cowsay dict emacs figlet gedit info mail mailx nano notify-send nvim open perldoc
    pydoc screen sd stty say subl tldr trans vi vim xdg-open
""")
# The verbs in these names destroy nothing.
MISNOMERS = word_set("""
    clear-host clear-variable duperemove remove-module remove-variable rfkill stop-transcript
""")
# Beyond the verbs that destroy in any name. These are too common to count inside a file name.
WEAK_VERBS = word_set("""
    autoclean autopurge autoremove clean cleanup clear deinit deinstall dispose distclean down
    expire flush forget gc powerdown reset stop trash uninit uninst unmerge
    undefine undeploy unregister unregistervm yank zap
""")
# After one of these, the other operands are names and not verbs: `npm install rimraf`.
FINAL_VERBS = word_set("""
    add build cat check clone commit create describe diff doc docs download echo exec explain find
    generate get grep help i info init inspect install lint list ls man new open print
    pull push query run search show start status test view which why
""")
# A program's name may be one of these verbs joined to one of these nouns: `userdel`, `rmmod`.
SHORT_VERBS = word_set("del rm drop")
NOUNS = word_set("""
    account all at br cache cert cluster container database db dev dir disk domain entry env file
    group host if image index ipc job key lang link lp lv member mod node package part pkg pool
    princ profile pv q queue repo role route rule service snap snapshot table tag tree user vg
    virtualenv vm vol volume zone
""")
# `--remove-comments` edits output; it does not destroy.
COSMETIC = word_set("""
    ansi background bg blank color colors comment comments console duplicates empty header headers
    import imports lines newline newlines noise padding prefix punctuation silence space spaces
    screen suffix timeout signal trailing whitespace on after delay policy protection
""")
# What a destroying verb does, where it does more than remove something.
VERB_KINDS = {
    **dict.fromkeys("kill terminate evict".split(), "kill"),
    **dict.fromkeys("stop down".split(), "stop"),
    **dict.fromkeys("halt poweroff reboot shutdown".split(), "power"),
    **dict.fromkeys("uninstall deinstall autoremove autopurge".split(), "uninstall"),
    **dict.fromkeys("overwrite truncate".split(), "overwrite"),
}
DRY_RUN_FLAGS = word_set("""
    --dry-run --dryrun --dry --dry_run -dry-run -dryrun --simulate --no-act --noop --no-op
    --pretend --what-if --whatif -whatif --just-print --assumeno --preview-only
    --generate-cli-skeleton
""")
# The same in one letter, which means something else to other programs.
SHORT_DRY_RUN = {
    **dict.fromkeys("borg brew cargo restic rclone".split(), "-n"),
    "conda": "-d",
    "zypper": "-D",
    "hg": "-p",
    "apk": "-s",
    "pkg": "-n",
}
# These take any further word for a target, or ignore it: no flag excuses them.
NO_EXCUSE = word_set("kill redis-cli systemctl service truncate")
# For these, a lone `-h` halts.
HALTS_ON_H = word_set("shutdown halt poweroff reboot")

# Options start with `/` or `-`, are whole words, and have no case. So do those of cmdlets.
WINDOWS = word_set("""
    attrib bcdedit cacls cipher cmdkey copy del deltree dir diskpart dism erase fc findstr format
    fsutil icacls logoff manage-bde move msiexec net netsh pnputil rd reg ren ri rmdir robocopy sc
    schtasks sdelete takeown taskkill tasklist tskill vssadmin wbadmin wevtutil wmic xcopy
""")
CMD_BUILTINS = word_set("del erase rd deltree xcopy robocopy reg taskkill icacls takeown")
CMDLET_VERBS = word_set("""
    add clear compare compress convertfrom convertto copy disable dismount enable expand export
    foreach format get group import initialize install invoke join measure move new out remove
    rename reset resolve restart select set sort split start stop test uninstall unregister update
    where write
""")

# Files that are meant to be empty, so that emptying one is how it is made.
EMPTY_FILES = ("__init__.py", "py.typed", ".gitkeep", ".keep", ".nojekyll")

# Assigning one of these can make a harmless program run other code.
STEERING_VARIABLES = (
    *"PATH LD_ PAGER EDITOR VISUAL BROWSER GIT_ ENV IFS OPT CONFIG COMMAND LESS PS4".split(),
    *"SHELL ASKPASS HOME PRELOAD STARTUP PSQLRC RSH".split(),
)

_CONTAINER = (
    "-e -u -w -v -p -l -m -h --env --env-file --user --workdir --volume --publish --name --network"
    " --net --mount --label --memory --platform --entrypoint --restart --cpus --gpus --index"
)
_KUBE = "-n -c -f -l -o -s --namespace --container --context --kubeconfig --cluster --user --as"
_SSH = "-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w"
_TMUX = ["tmux " + word for word in "new new-session new-window split-window send-keys".split()]
_GREP = "-A -B -C -e -f -m -d -D --regexp --file --include --exclude --exclude-dir --max-count"

# Programs that start another: (options that take a value, operands before the command, own effect).
WRAPPERS = {
    "sudo": ("-u -g -h -p -C -D -R -r -t -T -U --user --group --chdir --prompt", 0, "read"),
    "doas": ("-u -C", 0, "read"),
    "pkexec": ("--user", 0, "read"),
    "env": ("-u -C --unset --chdir", 0, "read"),
    "command": ("", 0, "read"),
    "builtin": ("", 0, "read"),
    "exec": ("-a", 0, "read"),
    "time": ("-f -o --format --output", 0, "read"),
    "timeout": ("-s -k --signal --kill-after", 1, "read"),
    "nice": ("-n --adjustment", 0, "read"),
    "ionice": ("-c -n", 0, "read"),
    "stdbuf": ("-i -o -e", 0, "read"),
    "setsid": ("", 0, "read"),
    "arch": ("-arch -d -e", 0, "read"),
    "busybox": ("", 0, "read"),
    "caffeinate": ("-t -w", 0, "read"),
    "taskset": ("", 1, "read"),
    "xargs": ("-a -d -E -I -J -L -n -P -s --max-args --max-procs --delimiter", 0, "read"),
    "watch": ("-n --interval", 0, "read"),
    "ssh": (_SSH, 1, "read"),
    "nohup": ("", 0, "write"),
    "flock": ("-w -E --timeout", 1, "write"),
    "parallel": ("-j -n -N -I -S -a --jobs", 0, "unknown"),
    "sshpass": ("-p -f", 0, "unknown"),
    "chroot": ("--userspec", 1, "unknown"),
    "nsenter": ("-t --target", 0, "unknown"),
    "unshare": ("", 0, "unknown"),
    "strace": ("-e -o -p -s", 0, "unknown"),
    "systemd-run": ("-u -p --unit", 0, "unknown"),
    "fakeroot": ("", 0, "unknown"),
    "xvfb-run": ("-s -n", 0, "unknown"),
    "proxychains": ("-f", 0, "unknown"),
    "wine": ("", 0, "unknown"),
    "gosu": ("", 1, "read"),
    "run0": ("-u", 0, "read"),
    "chronic": ("", 0, "read"),
    "heroku run": ("-a --app", 0, "unknown"),
    "npx": ("-p --package", 0, "unknown"),
    "bunx": ("", 0, "unknown"),
    "uvx": ("--from --with --python", 0, "unknown"),
    "uv run": ("-p --with --python --project --group --extra", 0, "unknown"),
    "poetry run": ("", 0, "unknown"),
    "pipenv run": ("", 0, "unknown"),
    "pipx run": ("--spec", 0, "unknown"),
    "conda run": ("-n -p --name --prefix", 0, "unknown"),
    "bundle exec": ("", 0, "unknown"),
    "npm exec": ("", 0, "unknown"),
    "pnpm exec": ("", 0, "unknown"),
    "pnpm dlx": ("", 0, "unknown"),
    "git submodule foreach": ("", 0, "unknown"),
    **dict.fromkeys(_TMUX, ("-c -e -n -s -t -x -y", 0, "unknown")),
    "adb shell": ("-s", 0, "unknown"),
    "lxc exec": ("", 1, "read"),
    "docker exec": (_CONTAINER, 1, "read"),
    "docker container exec": (_CONTAINER, 1, "read"),
    "docker compose exec": (_CONTAINER + " -f", 1, "read"),
    "docker compose run": (_CONTAINER + " -f", 1, "unknown"),
    "docker run": (_CONTAINER, 1, "unknown"),
    "kubectl exec": (_KUBE, 1, "read"),
}
# These join their words and hand them to a shell.
JOINING_WRAPPERS = {
    *"ssh watch parallel flock".split(),
    "adb shell",
    "git submodule foreach",
    *_TMUX,
}
# Options whose value is a command.
COMMAND_OPTIONS = {
    "su": "-c --command",
    "runuser": "-c --command",
    "script": "-c --command",
    "vagrant": "-c --command",
    "gcloud": "--command",
    "nix-shell": "--run --command",
    "ansible": "-a --args",
    "forfiles": "/c",
}
# Options with which a wrapper does something of its own.
STEERING_OPTIONS = {
    "ssh": "-o -F -E -I -L -R -D -S",
    "time": "-o --output",
    "sudo": "-e --edit -R -D --chdir",
    "env": "-C --chdir",
}

GIT_STEERING = ("--output", "--ext-diff", "--upload-pack", "--exec", "--open-files-in-pager")

# Programs that are read as another.
ALIASES = {
    **dict.fromkeys("podman nerdctl".split(), "docker"),
    **dict.fromkeys("docker-compose podman-compose".split(), "docker compose"),
    **dict.fromkeys("gawk mawk nawk".split(), "awk"),
    **dict.fromkeys("mamba micromamba".split(), "conda"),
    **dict.fromkeys("aura yay paru pikaur trizen".split(), "pacman"),
    **dict.fromkeys("dcfldd dc3dd".split(), "dd"),
    **dict.fromkeys("mkfs.ext2 mkfs.ext3 mkfs.ext4".split(), "mke2fs"),
    **dict.fromkeys("py pypy".split(), "python"),
    **dict.fromkeys("https xh".split(), "http"),
    **dict.fromkeys("oc kubecolor".split(), "kubectl"),
    **dict.fromkeys("redis valkey-cli".split(), "redis-cli"),
    "hub": "git",
    "tofu": "terraform",
    "terragrunt": "terraform",
    "gsed": "sed",
    "gfind": "find",
    "fdfind": "fd",
    "pwsh": "powershell",
    "nodejs": "node",
    "ip6tables": "iptables",
    "incus": "lxc",
}

# Options that take the next word as their value, so that it is no operand.
VALUE_OPTIONS = {
    **dict.fromkeys("grep egrep fgrep zgrep".split(), _GREP),
    **dict.fromkeys("head tail".split(), "-n -c --lines --bytes"),
    **dict.fromkeys("cp mv ln".split(), "-t -S --target-directory --suffix"),
    **dict.fromkeys("mysql mariadb mycli".split(), "-e -u -h -P -D -S --execute --init-command"),
    **dict.fromkeys("npm pnpm yarn".split(), "-w -C --prefix --workspace --filter --cwd"),
    **dict.fromkeys("apt apt-get".split(), "-o -t -c"),
    **dict.fromkeys(SHELLS, "-o -O --rcfile"),
    "rg": "-A -B -C -e -f -m -g -t -T --glob --type --regexp --file",
    "cut": "-d -f -c -b",
    "sort": "-k -t -o -S -T --output",
    "uniq": "-f -s -w",
    "xxd": "-l -s -c -g",
    "date": "-d -r -f --date",
    "sed": "-e -f -l --expression --file",
    "awk": "-F -v -f",
    "install": "-m -o -g -t --target-directory",
    "mkdir": "-m",
    "touch": "-d -t -r",
    "shred": "-n -s --iterations --size",
    "truncate": "-s -r --size --reference",
    "tar": "-f -C --file --directory",
    "scp": "-i -P -o -F -J -l -c -S",
    "rsync": "-e -f --rsh --exclude --include --filter --exclude-from --files-from",
    "git": "-C -c --git-dir --work-tree --namespace",
    "docker": "-H -p --host --context --config --file --project-name --profile --env-file --name",
    "kubectl": _KUBE,
    "helm": "-n -f --namespace --kube-context --values --set",
    "systemctl": "-H -M -t -p --host --machine --type --property",
    "aws": "--profile --region --output --endpoint-url --query",
    "gcloud": "--project --account --configuration --format --zone --region",
    "gh": "-R --repo -X --method -t --title -b --body",
    "make": "-C -f",
    "crontab": "-u",
    "redis-cli": "-h -p -a -n -u -s --user --pass",
    "psql": "-c -d -h -p -U -f -o -v -L --command --dbname --file --output",
    "sqlite3": "-cmd -init -separator",
    "su": "-c -s -g --command",
    "runuser": "-c -s -g -u --command",
    "script": "-c --command",
    "curl": "-X -d -o -H -u -F -T -A -b -c -e -m -w -x -D -K --request --data --data-raw"
    " --data-binary --data-urlencode --json --form --output --header --user --upload-file",
    "wget": "-O -o -P --method --output-document --post-file --body-file",
    "http": "-a -o --auth --output",
}
