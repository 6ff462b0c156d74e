"""Files, text, shells and interpreters."""

_GREP = "-A -B -C -f -m -d -D --file --include --exclude --exclude-dir --max-count"
_PACKS = "values -S --suffix; -c|-l|-t|--stdout|--to-stdout|--list|--test !-o -> read"

ENTRIES = f"""
[ [[ apropos basename bc break cal caller clear cls continue dirname dirs echo exit expr factor
    false getconf groups help id locale locate logname look mdfind ncal nproc numfmt pwd return seq
    sleep test times tput tr true tty type ulimit umask uname unalias wait whatis where
    whereis which whoami yes pbpaste getopt :: read
compare-object convertfrom-csv convertfrom-json convertto-csv convertto-json format-hex format-list
    format-table format-wide group-object join-path measure-object out-host out-null out-string
    resolve-path select-object sort-object split-path test-connection where-object write-host
    write-output write-warning write-verbose write-error write-debug start-sleep measure ft fl gps
    gsv gcm: read
foreach-object: read; * !-process -> unknown
hash: read; -p -> unknown
printf: read; -v -> unknown
jobs: read; -x -> unknown
compgen: read; -C|-F|-W -> unknown
printenv: read; $ -> environment; ... *secret*|*token*|*passw*|*_key|*credential* -> secret
man: read; -P|-H|--pager|--html -> unknown
history: read; -c|-d -> delete; -w|-a -> write
alias: other; $ -> read; -> unknown
cd chdir pushd popd set-location: cd
export declare typeset local readonly: declare
read mapfile readarray getopts unset set shift shopt: forget

b2sum cksum df du exa eza getfacl ls lsattr lsd md5 md5sum namei readlink realpath sha1sum sha224sum
    sha256sum sha384sum sha512sum shasum size stat sum vdir wc zipinfo cloc tokei dust duf mdls gci
    gi get-childitem get-item get-filehash test-path cmp: list
dir: list; windows
file: list; -C|--compile -> write
tree: list; outputs -o
base32 basenc bzcat cat col colordiff column comm diff diff3 expand fmt fold hexdump join nl nm
    objdump od otool paste pr readelf rev strings tac tsort unexpand xzcat zcat zstdcat zless gc
    get-content select-string import-csv pdfinfo dwarfdump: show
head tail: show; values -n -c --lines --bytes
cut: show; values -d -f -c -b
bat: show; --pager -> unknown; cache -> unknown
less more: show; outputs -o -O --log-file; ... +* -> unknown
base64 shuf iconv: show; outputs -o --output
sort: show; values -k -t -S -T; outputs -o --output; --compress-program -> unknown
xmllint: show; outputs -o --output; --shell -> unknown
uniq: show; values -f -s -w; * * -> write
xxd: show; values -l -s -c -g; * * -> write
fc: other; windows; /b|/c|/l|/n|/w -> read
grep egrep fgrep zgrep: search; values {_GREP}; data -e --regexp
rg: search; values -A -B -C -f -m -g -t -T --glob --type --file; data -e --regexp
  --pre|--hostname-bin -> unknown
ag ack: search; --pager|--output -> unknown
findstr: search; windows
jq: search; filters
yq: search; filters; -i|--inplace|--in-place|-s|--split-exp -> write
fzf: read; --preview|--bind|--listen|--listen-unsafe|--history -> unknown
find|gfind: find
fd|fdfind: fd
sed|gsed: sed; values -f -l --file; source -e --expression
awk|gawk|mawk|nawk: awk; values -f; data -F -v; source -e --source

mkdir|md: make; keeps; values -m
touch: make; keeps; values -d -t -r
dos2unix unix2dos sponge: make
truncate: make; deaf; values -s -r --size --reference; -> overwrite
clear-content|clc: make; -> delete
mkfifo new-item|ni add-content: edit
set-content out-file export-csv: edit; replaces
mktemp: edit; -u|--dry-run -> read
gzip gunzip pigz: edit; suffix .gz; {_PACKS}
bzip2 bunzip2: edit; suffix .bz2; {_PACKS}
xz unxz: edit; suffix .xz; {_PACKS}
zstd: edit; {_PACKS}
split: write; code --filter
cpio csplit compress-archive expand-archive: write
tee: tee
dd|dcfldd|dc3dd: dd
chmod chown chgrp: permissions
setfacl chattr chcon chflags: other; -R|--recursive -> permissions
icacls cacls: other; windows
  /t /grant|/deny|/remove|/reset|/setowner|/g|/p|/inheritance -> permissions
takeown: other; windows; /r -> permissions
rm unlink srm wipe rimraf del-cli trash-rm remove-item: delete
shred: delete; values -n -s --iterations --size
rmdir del erase rd deltree ri sdelete: delete; windows
cp ln: copy; values -t -S --target-directory --suffix
mv: move; values -t -S --target-directory --suffix
install: copy; values -m -o -g -t --target-directory
scp: copy; values -i -P -o -F -J -l -c -S
rsync: copy; action; values -f -B -M -T --exclude --include --filter --exclude-from --files-from
  code -e --rsh --rsync-path
copy-item|cpi: copy
copy xcopy robocopy: copy; windows
move-item|mi rename-item: move
move ren: move; windows
patch: patch; values -p -d -o -r -B -F -z --strip --directory; script -i --input
apply_patch|applypatch|apply-patch: patch

tar|gtar|bsdtar: tar; values -f -C --file --directory; code --to-command -I --use-compress-program
  --remove-files|--delete -> delete
  --to-command|--checkpoint-action|-I|--use-compress-program -> unknown
  -F|--info-script|--new-volume-script|--rsh-command -> unknown
  -t|--list !-x|-c|-r|-u|-A|--index-file -> read
zip: edit; code -TT --unzip-command; -d|-m|--delete|--move -> delete; -sf -> read
unzip: write; outputs -d; -l|-t|-p|-Z|-v|-z -> read
7z|7za|7zr|7zz rar unrar ar: write; d -> delete; -sdel -> delete; l|t|i|h|b -> read; $ -> read
clear-item clear-recyclebin trash-empty: other; -> delete
remove-itemproperty|rp clear-itemproperty|clp|cli: other; * -> remove
tmpwatch tmpreaper: other; !-t|--test -> delete
fdupes jdupes: other; -d -> delete
exiftool: other; -overwrite_original|-overwrite_original_in_place -> overwrite
bleachbit: other; -c|--clean|-s|-w -> delete
gio: other; trash --empty -> delete
xattr: other; -d|-c -> remove; -w -> write; * -> read
stow: other; -D !-n -> remove
fallocate: other; -p|-z|-c|--punch-hole|--zero-range|--collapse-range -> overwrite
sips: other; -g|--getProperty|--verify !-s|--setProperty|-o|--out|-z|-Z|-r|-f|-c|-p|-d -> read
plutil: other; ^-p|-lint -> read; -remove -> remove
textutil: other; -info -> read
lipo: other; -info|-archs|-detailed_info|-verify_arch -> read
codesign: other; -d|-v|--display|--verify !-s|--sign|--remove-signature -> read
identify ffprobe mediainfo: list

cheat code cowsay dict figlet gedit info mail mailx nano notify-send open perldoc pydoc sd stty say
    subl tldr trans xdg-open: prose
vi vim nvim emacs: prose; source -c --cmd --eval
clear-host clear-variable duperemove remove-module remove-variable rfkill stop-transcript: prose

sh bash zsh dash ash ksh mksh csh tcsh fish nu source .: shell; values -o -O --rcfile
eval trap: eval
invoke-expression|iex: eval; language powershell
cmd powershell|pwsh: windows_shell
python|py|pypy|ipython: python; versioned
node|nodejs: interpreter; language javascript; source -e -p --eval --print; ^-v $ -> read
tsx ts-node zx: interpreter; language javascript; source -e -p --eval --print
perl: interpreter; versioned; language perl; source -e -E; ^-v $ -> read
lua: interpreter; versioned; source -e
ruby: interpreter; versioned; language ruby; source -e; ^-v $ -> read
php: interpreter; versioned; source -r; ^-v|-m|-i $ -> read; ^-l -> read
rscript r osascript julia groovy: interpreter; source -e -E

sudo: login; steers -e -i -R -D --edit --login --chdir; backgrounds -b --background
  -u -g -h -p -C -D -R -r -t -T -U --user --group --chdir --prompt => read assigns elevated
doas: other; -u -C => read elevated
pkexec: other; --user => read elevated
run0: other; -u => read elevated
gosu su-exec: other; _ => read elevated
su: login; values -s -g; code -c --command
runuser: login; values -s -g -u; code -c --command
at batch: login; detaches; -r|-d -> remove
env: read; steers -C --chdir; code -S --split-string; idles -S --split-string
  -u -C --unset --chdir => read assigns
  -S|--split-string -> unknown; $ -> environment
command: read; idles -v -V; => read
exec: read; -a => read
setsid: other; detaches; => read
builtin busybox chronic noglob nocorrect unbuffer: other; => read
rtk: other; proxy|err|test|summary => unknown joined; => read
time: other; steers -o --output; -f -o --format --output => read
timeout|gtimeout: other; _ -s -k --signal --kill-after => read
nice: other; -n --adjustment => read
ionice: other; -c -n => read
stdbuf: other; -i -o -e => read
arch: read; -arch -d -e => read
caffeinate: other; -t -w => read
taskset: other; _ => read
watch: other; -n --interval => read joined
xargs: xargs
  -a -d -E -I -J -L -n -P -s --max-args --max-procs --delimiter --arg-file => read
parallel: xargs; -j -n -N -I -S -a --jobs => unknown joined
start-process|saps: start
nohup: other; => write
flock: other; code -c --command; idles -c --command; _ -w -E --timeout => write joined
script: other; code -c --command; idles -c --command; _ -t => write
sshpass: other; -p -f => unknown
chroot: other; _ --userspec => unknown remote
nsenter: other; -t --target => unknown remote
unshare fakeroot wine: other; => unknown
cross-env: other; => unknown assigns
strace ltrace: other; -e -o -p -s => unknown
systemd-run: other; detaches; -u -p --unit => unknown
xvfb-run: other; -s -n => unknown
proxychains|proxychains4: other; -f => unknown
forfiles: other; windows; code /c
ssh: login; steers -o -F -E -I -L -R -D -S
  _ -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w => read joined remote
tmux: other; detaches; ls|list-* $ -> read
  new|new-session|new-window|split-window|send-keys -c -e -n -s -t -x -y => unknown joined
screen: prose; detaches; ... quit|kill -X -> kill; ^-ls|-list -> read
  idles -X -XS -SX -ls -list -wipe -r -R -x -dr -rd -DR
  -c -e -h -p -s -S -t -T -dmS -Logfile => unknown
"""
