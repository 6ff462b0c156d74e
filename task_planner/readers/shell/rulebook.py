"""What programs do, by their arguments. Data only: one rule a line, and the first match wins.

A line is `PROGRAM PATTERN -> VERDICT`. In a pattern:

    a|b      the next operand is a or b; `*` in it stands for any text
    ...      any number of operands
    $        there is no further operand
    -f|--x   one of these options is given, anywhere (`/f` for a Windows program)
    !-n|--y  none of these options is given
    ^-l|--z  one of these is the first argument, and there is no other option

An option of several letters and one dash, such as `-rf`, also counts as each of its letters.
A verdict is `read`, `write`, `unknown`, or one of `KINDS`. A command that no line matches is
judged by its verbs.
"""

# Each kind of destruction: what the message says, and the hint.
KINDS = {
    "delete": ("deletes data", "Check the target, and back it up first."),
    "remove": ("removes or resets", "Check the target, and that it can be made again."),
    "overwrite": ("overwrites data", "Keep a copy of what is there now."),
    "discard": ("discards uncommitted work", "Commit or stash the changes first."),
    "history": ("drops or rewrites history", "Keep a branch or a clone of what is there now."),
    "format": ("erases or repartitions storage", "Check the device, and back it up first."),
    "kill": ("ends running work", "Check which processes match."),
    "stop": ("stops a service or container", "Check what depends on it."),
    "power": ("shuts down or restarts a machine", "Later steps on that machine will not run."),
    "uninstall": ("removes packages", "Note the versions that are installed now."),
    "account": ("removes an account or its access", "Check who still uses it."),
    "permissions": ("changes owners or permissions recursively", "Narrow the path."),
}

_GIT = """
git grep -O -> unknown
git clean -n|--dry-run -> read
git clean -> delete
git reset --hard|--merge -> discard
git reset -> write
git * --hard -> discard
git read-tree -u --reset -> discard
git restore --staged|-S !--worktree|-W -> write
git restore -> discard
git checkout|switch|checkout-index -f|--force|--discard-changes|--ours|--theirs -> discard
git checkout -p|--patch|--pathspec-from-file -> discard
git checkout -b|-B|--orphan|-t|--track|--detach -> write
git checkout -- -> discard
git checkout * * -> discard
git checkout origin/*|upstream/*|refs/*|tags/*|remotes/*|*[0-9].[0-9]|*[0-9].[0-9][0-9] -> write
git checkout feature/*|feat/*|fix/*|bugfix/*|hotfix/*|release/*|dependabot/*|renovate/* -> write
git checkout .|..|./*|../*|/*|*/|*/*/*|*[*]*|.[a-z]*|*.[a-w]*|*.x?*|*.[yz]*|*file|readme -> discard
git checkout src|src/*|lib/*|tests/*|path/*|license -> discard
git rm --cached -> write
git rm|prune|prune-packed -n|--dry-run -> read
git worktree prune -n|--dry-run -> read
git remote|reflog|notes prune|expire|delete -n -> read
git rm -> delete
git push -n|--dry-run -> read
git push -f|-d|--force|--force-with-lease|--delete|--prune|--mirror -> history
git push ... +*|:?* -> history
git branch -d|-D|--delete|-f|--force -> history
git tag -d|--delete|-f|--force -> history
git branch $ !-m|-M|-C|-u|--set-upstream-to|--unset-upstream|--edit-description -> read
git branch|tag -l|--list|--contains|--merged|--no-merged|--points-at -> read
git tag|remote|reflog|submodule|notes $ -> read
git stash drop|clear -> history
git stash list|show -> read
git reflog expire|delete|drop -> history
git reflog show -> read
git remote get-url -> read
git update-ref|replace|symbolic-ref -d|--delete -> history
git gc --prune -> history
git filter-repo --analyze -> write
git filter-branch|filter-repo|prune|obliterate|reset-file -> history
git clear|clear-soft|force-clone -> discard
git config --unset|--unset-all|--remove-section|--replace-all|--add|-e|--edit -> write
git config --get|--get-all|--get-regexp|-l|--list -> read
git config *.* $ -> read
git config get|list -> read
git annotate|blame|cat-file|check-attr|check-ignore|cherry|count-objects|describe|diff -> read
git diff-files|diff-index|diff-tree|for-each-ref|grep|log|ls-files|ls-remote|ls-tree -> read
git merge-base|name-rev|range-diff|rev-list|rev-parse|shortlog|show|show-branch|show-ref -> read
git status|verify-commit|verify-tag|whatchanged -> read
git add|am|apply|branch|checkout|cherry-pick|clone|commit|config|fetch|format-patch|gc -> write
git init|merge|mv|pull|push|rebase|revert|stash|switch|tag -> write
git bisect|difftool|mergetool -> unknown
hg revert|strip|rollback !-n -> discard
hg update|up -C|--clean -> discard
hg forget -> write
hg --config -> unknown
svn revert -> discard
svn cleanup !--remove-unversioned|--remove-ignored -> write
jj abandon|restore -> discard
bfg -> history
"""

_FILES = """
truncate -> overwrite
clear-content|clc|clear-item|clear-recyclebin|trash-empty -> delete
tmpwatch|tmpreaper !-t|--test -> delete
fdupes|jdupes -d -> delete
tar --remove-files|--delete -> delete
tar --to-command|--checkpoint-action|-I|--use-compress-program -> unknown
tar -F|--info-script|--new-volume-script|--rsh-command -> unknown
tar -t|--list !-x|-c|-r|-u|-A|--index-file -> read
zip -d|-m|--delete|--move -> delete
unzip -l|-t|-p|-Z -> read
7z|7za|7zr|rar|ar d -> delete
7z l|t -> read
gzip|gunzip|bzip2|bunzip2|xz|zstd -c|-l|-t|--stdout|--list|--test !-o -> read
mktemp -u|--dry-run -> read
sort --compress-program -> unknown
sort|shuf|tree|iconv|base64|xmllint|less -o|-O|--output|--log-file -> write
uniq|xxd * * -> write
yq -i|--inplace|--in-place|-s|--split-exp -> write
file -C|--compile -> write
xmllint --shell -> unknown
rg|ag|bat|man --pre|--pager|--hostname-bin|--html -> unknown
man -P|-H -> unknown
bat cache -> unknown
apt-cache gencaches -> write
blkid -g|--garbage-collect|-w -> write
lshw -dump -> write
printf -v -> unknown
jobs -x -> unknown
compgen -C|-F|-W -> unknown
less|more ... +* -> unknown
fc /b|/c|/l|/n|/w -> read
exiftool -overwrite_original|-overwrite_original_in_place -> overwrite
bleachbit -c|--clean|-s|-w -> delete
ccache -C|--clear -> delete
gio trash --empty -> delete
pg_archivecleanup !-n -> delete
xattr -d|-c -> remove
stow -D !-n -> remove
date -s|--set -> write
date +* -> read
date|hostname * -> write
hostname -F|-b|--file -> write
history -c|-d -> delete
history -w|-a -> write
dmesg -c|-C|--clear|--read-clear -> delete
dmesg -n|-D|-E -> write
journalctl --vacuum-size|--vacuum-time|--vacuum-files -> delete
journalctl --rotate|--flush|--sync|--setup-keys|--update-catalog -> write
ss -K|--kill -> kill
ss -D|--diag -> write
mount $ !-a|--all -> read
alias $ -> read
alias -> unknown
foreach-object * !-process -> unknown
crontab -r -> delete
crontab -l $ !-e -> read
crontab * -> overwrite
at -r|-d -> remove
ssh-keygen -R -> remove
ssh-add -d|-D -> remove
rclone sync|move|moveto|deletefile|rmdirs|dedupe !-n -> delete
rclone -n -> unknown
gsutil rsync -d !-n -> delete
gsutil|s3cmd|mc rb -> delete
"""

_DISKS = """
mke2fs -n -> read
mkfs|mke2fs|mkswap|mkdosfs|mkntfs|mkexfatfs|mkudffs|newfs|blkdiscard|nwipe|scrub -> format
format|diskpart|format-volume|clear-disk|initialize-disk|fdformat|sfill|sswap -> format
sg_format|sg_sanitize|ufiformat -> format
ddrescue * /dev/* -> format
wipefs -a|--all|-o|--offset !-n -> format
wipefs -> read
fdisk|sfdisk|gdisk ^-l|--list -> read
parted ^-l|--list $ -> read
sfdisk -d|--dump|-J|--json|-s|-V -> read
sfdisk * -> format
sgdisk -Z|-z|-o|-d|--zap|--zap-all|--clear|--delete -> format
parted ... mklabel|mktable|rm|resizepart -> format
cryptsetup luksformat|erase|lukserase|lukskillslot|luksremovekey|reencrypt -> format
badblocks -w -> format
hdparm --security-erase|--security-erase-enhanced|--trim-sector-ranges -> format
nvme format|sanitize|write-zeroes -> format
mdadm --zero-superblock|--create|-C -> format
mdadm -S -> stop
diskutil erase*|zerodisk|randomdisk|secureerase|partitiondisk|reformat -> format
lvremove|vgremove|pvremove|lvreduce -t|--test -> unknown
lvreduce|vgreduce|pvcreate -> format
zfs destroy -n -> read
zfs rollback -> overwrite
zpool labelclear -> format
fastboot flash|format|flashall -> overwrite
fastboot -w -> delete
flashrom -w|-E|--write -> overwrite
cipher /w -> overwrite
partx -d -> format
ntfsclone -O|--overwrite -> overwrite
e2image -I -> overwrite
fallocate -p|-z|-c|--punch-hole|--zero-range|--collapse-range -> overwrite
efibootmgr -B -> remove
"""

_SYSTEM = """
kill ^-l|-L|-0|--list|--table -> read
killall ^-l|--list|-0|-V -> read
pkill ^-0 -> read
kill|killall|killall5|pkill|skill|xkill|fkill|slay|taskkill|tskill|pskill -> kill
stop-process|spps|scancel|qdel|bkill|logoff -> kill
fuser -k -> kill
screen ... quit|kill -X -> kill
tmux ls|list-* $ -> read
shutdown -c|-k|--show -> unknown
shutdown /a -> unknown
halt|poweroff|reboot -w|--wtmp-only -> write
shutdown|halt|poweroff|reboot|stop-computer|restart-computer -> power
init|telinit 0|1|6|s -> power
kexec -e|--exec -> power
systemctl kexec|soft-reboot|rescue|emergency|isolate|exit -> power
systemctl disable|mask --now -> stop
systemctl revert -> remove
systemctl suspend|hibernate|hybrid-sleep|suspend-then-hibernate|sleep -> power
systemctl reset-failed|daemon-reload|reload|mask|unmask -> write
systemctl is-*|get-default -> read
systemctl|timedatectl|hostnamectl|localectl|loginctl $ -> read
service * status $ -> read
service --status-all -> read
launchctl unload|bootout -> stop
launchctl kickstart -k -> kill
nginx stop|quit -s -> stop
sv d|x|exit -> stop
userdel|deluser|groupdel|delgroup|rmuser|dropuser -> account
passwd|gpasswd|groupmems -d|--delete -> account
htpasswd -D -> account
smbpasswd|pdbedit -x -> account
net user|localgroup|group /delete|/del -> account
icacls|cacls /t /grant|/deny|/remove|/reset|/setowner|/g|/p|/inheritance -> permissions
takeown /r -> permissions
setfacl|chattr|chcon|chflags -R|--recursive -> permissions
iptables -F|-X|-D|--flush -> remove
iptables -A|-I|--append|--insert -> write
conntrack -D|-F -> remove
nvram -c|-d -> remove
arp -d -> remove
iptables -L|-S|--list !-Z|-A|-I|-R|-P|-N -> read
ip a|addr|address|l|link|r|route|neigh|rule $ -> read
ip * show|list|get -> read
ip link set -> write
ifconfig $ -> read
ifdown -> stop
modprobe -r !-n -> remove
wevtutil cl -> delete
msiexec /x -> uninstall
wsl -t -> stop
sysctl ^-a $ -> read
"""

_PACKAGES = """
apt|apt-get|aptitude -s -> unknown
apt|apt-get|aptitude|nala|dnf|yum|zypper|apk|pkg|snap|flatpak remove|purge|erase|del|rm -> uninstall
brew|port|conda|poetry|uv|yarn|pnpm|bun|cargo|composer|opkg|winget remove|rm -> uninstall
npm|pnpm|bun r|rm|un|remove|unlink -> uninstall
brew cleanup|autoremove -n -> read
brew untap -> uninstall
pacman -R -p|--print -> read
pacman -R|--remove -> uninstall
pacman -S|-Y -c|--clean -> delete
pacman -Q|--query -> read
pacman -S -s|-i !-y|-u -> read
pacman -S|-U -> write
paccache -r -> delete
dpkg -r|-P|--remove|--purge -> uninstall
dpkg -l|-L|-s|-S|-c|-I|--list|--listfiles|--status|--search|--get-selections -> read
rpm -e|--erase !--test -> uninstall
rpm -q|--query !--pipe|--eval|-E -> read
emerge -C|-c|--unmerge|--depclean !-p -> uninstall
guix package -r|-d -> uninstall
nix-env -e -> uninstall
nix-collect-garbage|urpme|cuninst -> uninstall
nix-store --gc -> delete
go clean -n -> read
go env !-w|-u -> read
go list -toolexec|-export -> unknown
go|npm|pnpm|yarn|bun|terraform get|i|ci|clean-install -> write
npm version * -> write
poetry|uv version * -> write
uv version --bump -> write
yarn|pnpm version -> write
yarn|pnpm|bun|composer describe|diff|du|events|get|history|inspect|log|logs -> unknown
yarn|pnpm|bun|composer cat|doctor|explain|ps|query|stats|status|top|tree -> unknown
npm start|test|restart -> unknown
dnf|yum history undo|rollback -> uninstall
dnf|yum history redo|replay|store|new|sync -> write
pip list|show|freeze|check --log|--python -> unknown
pip freeze|check -> read
pipenv --rm -> delete
cargo metadata -> read
"""

_SERVICES = """
docker images|port -> read
docker buildx du -> read
docker system df -> read
docker compose up|create --remove-orphans|-V|--renew-anon-volumes -> remove
docker compose down|rm -v|--volumes -> delete
docker swarm leave -> remove
docker run|exec -> unknown
docker pull -> write
kubectl drain -> kill
kubectl replace --force -> remove
kubectl apply --prune -> remove
kubectl scale --replicas=0 -> stop
kubectl api-resources|api-versions -> read
kubectl cluster-info $ -> read
kubectl auth can-i -> read
kubectl run|exec|debug -> unknown
lxc query -> unknown
zpool events -c -> remove
crictl rmp -> remove
pvesm free -> delete
az acr repository untag -> remove
helm un -> uninstall
terraform apply -destroy|--destroy|-replace -> remove
terraform plan|apply -> unknown
terraform output|validate -> read
vagrant halt -> stop
aws s3 rb -> delete
aws s3 sync --delete -> delete
aws s3 mv -> write
aws * get-object|get-object-torrent|get-export|get-sdk|get-job-output|get-media -> write
aws * schedule-key-deletion|release-address|close-account -> remove
az ... deallocate -> stop
gcloud ... get-credentials -> write
az ... get-credentials -> write
gh|glab api -X=DELETE|--method=DELETE -> remove
gh|glab api -> unknown
gh|glab search -> read
gh|glab auth|alias|extension|codespace exec|ssh|token -> unknown
doctl apps|a d -> remove
heroku pg:reset -> delete
dropdb -> delete
pg_restore -c|--clean -> overwrite
pg_resetwal !-n -> overwrite
mongorestore|mongoimport --drop -> overwrite
redis-cli flushall|flushdb|del|unlink|hdel|srem|zrem|lrem|ltrim|xdel|xtrim|getdel -> delete
redis-cli get|mget|keys|scan|info|ping|ttl|type|exists|dbsize|hget|hgetall|lrange|smembers -> read
redis-cli set|hset|lpush|rpush|sadd|incr|publish -> write
manage.py|django-admin reset_db|flush -> delete
manage.py|django-admin migrate * zero -> delete
rails|rake db:schema:load|db:rollback|db:truncate_all|db:seed:replant -> delete
rails d -> delete
artisan migrate:fresh|migrate:refresh|migrate:rollback -> delete
alembic downgrade -> delete
prisma --force-reset|--accept-data-loss -> delete
postsuper -d -> delete
adb logcat -c -> delete
make -n -> unknown
"""

RULES = _GIT + _FILES + _DISKS + _SYSTEM + _PACKAGES + _SERVICES
