"""Disks, processes, services, accounts, the network and the machine's packages."""

_REMOVES = "remove|purge|erase|del|rm -> uninstall"

ENTRIES = f"""
mkfs mkswap mkdosfs mkntfs mkexfatfs mkudffs newfs blkdiscard nwipe scrub format-volume clear-disk
    initialize-disk fdformat sfill sswap sg_format sg_sanitize ufiformat vgreduce
    pvcreate: other; -> format
format diskpart: other; windows; -> format
mke2fs|mkfs.ext2|mkfs.ext3|mkfs.ext4: other; -n -> read; -> format
ddrescue: other; * /dev/* -> format
wipefs: other; -a|--all|-o|--offset !-n -> format; -> read
fdisk gdisk: other; ^-l|--list -> read
sfdisk: other; ^-l|--list -> read; -d|--dump|-J|--json|-s|-V -> read; * -> format
sgdisk: other; -Z|-z|-o|-d|--zap|--zap-all|--clear|--delete -> format
parted: other; ^-l|--list $ -> read; ... mklabel|mktable|rm|resizepart -> format; * print $ -> read
partx: other; -d -> format
cryptsetup: other; luksformat|erase|lukserase|lukskillslot|luksremovekey|reencrypt -> format
badblocks: other; -w -> format
hdparm: other; --security-erase|--security-erase-enhanced|--trim-sector-ranges -> format
nvme: tool; format|sanitize|write-zeroes -> format
mdadm: other; --zero-superblock|--create|-C -> format; -S -> stop
diskutil: other; erase*|zerodisk|randomdisk|secureerase|partitiondisk|reformat -> format
  list|info|information|activity|listfilesystems -> read; * list*|info $ -> read
lvremove vgremove pvremove: other; -t|--test -> unknown
lvreduce: other; -t|--test -> unknown; -> format
zfs: tool; destroy -n -> read; rollback -> overwrite
zpool: tool; labelclear -> format; events -c -> remove
fastboot: other; flash|format|flashall -> overwrite; -w -> delete
flashrom: other; -w|-E|--write -> overwrite
cipher: other; windows; /w -> overwrite
ntfsclone: other; -O|--overwrite -> overwrite
e2image: other; -I -> overwrite
efibootmgr: other; -B -> remove
blkid: read; -g|--garbage-collect|-w -> write
mount: write; $ !-a|--all -> read
tmutil: other; list*|latestbackup|destinationinfo|isexcluded|status|compare|version -> read
  thinlocalsnapshots -> delete

dig driverquery findmnt finger free getent getmac host hostid iostat ipcs last lsb_release lsblk
    lscpu lsmem lsmod lsns lsof lspci lsusb mpstat netstat nslookup pgrep pidof ping ping6 pmap ps
    pstree pwdx sw_vers systeminfo traceroute tracert tracepath mtr uptime users ver vm_stat vmstat
    w who whois dpkg-query lvs vgs pvs lvdisplay vgdisplay pvdisplay top htop ioreg
    system_profiler modinfo: read
tasklist: read; windows
lshw: read; -dump -> write
date: read; attached -I; values -d -r -f --date; -s|--set -> write; +* -> read; * -> write
hostname: read; * -> write; -F|-b|--file -> write
dmesg: read; values -f -l -s -F; -c|-C|--clear|--read-clear -> delete
  -n|-D|-E|--console-level|--console-off|--console-on -> write
journalctl: read; --vacuum-size|--vacuum-time|--vacuum-files -> delete
  --rotate|--flush|--sync|--setup-keys|--update-catalog|--relinquish-var -> write
ss: read; values -A -f -N; -K|--kill -> kill; -D|--diag -> write
sysctl: other; -w|-p|-f|--write|--load|--system -> write; ... *[=]* -> write; -> read

kill: other; deaf; ^-l|-L|-0|--list|--table -> read; -> kill
killall: other; ^-l|--list|-0|-V -> read; -> kill
pkill: other; ^-0 -> read; -> kill
killall5 skill xkill fkill slay pskill stop-process|spps scancel qdel bkill: other; -> kill
taskkill tskill logoff: other; windows; -> kill
fuser: other; values -n; -k -> kill
shutdown: other; halts; -c|-k|--show -> unknown; /a -> unknown; -> power
halt poweroff reboot: other; halts; -w|--wtmp-only -> write; -> power
stop-computer restart-computer: other; -> power
init telinit: other; 0|1|6|s -> power
kexec: other; -e|--exec -> power
systemctl: tool; action; deaf; values -H -M -t -p --host --machine --type --property
  kexec|soft-reboot|rescue|emergency|isolate|exit -> power
  suspend|hibernate|hybrid-sleep|suspend-then-hibernate|sleep -> power
  disable|mask --now -> stop; revert -> remove; *-restart -> restart
  reset-failed|daemon-reload|reload|mask|unmask -> write
  is-*|get-default -> read; $ -> read
timedatectl hostnamectl localectl loginctl: tool; $ -> read
networkctl nmcli resolvectl supervisorctl pm2: tool
ufw: tool; disable -> stop
service: other; deaf; * status $ -> read; --status-all -> read
launchctl: tool; unload|bootout -> stop; kickstart -k -> kill
  print*|blame|getenv|dumpstate|managername|hostinfo|procinfo -> read
nginx: other; stop|quit -s -> stop; ^-t|-T|-v $ -> read
sv: other; d|x|exit -> stop
stop-service|spsv: other; -> stop
iisreset: other; windows; /status -> read; -> restart
crontab: crontab; values -u; -r -> delete; -l $ !-e -> read; * -> overwrite
modprobe: other; -r !-n -> remove
nvram: other; -c|-d -> remove
wsl: other; -t -> stop; -l|--list|--status $ -> read
attrib bcdedit cmdkey dism fsutil manage-bde netsh pnputil sc schtasks vssadmin wbadmin
    wmic: other; windows
reg: other; windows; query -> read
wevtutil: other; windows; cl -> delete
msiexec: other; windows; /x -> uninstall
defaults: other; read|read-type|domains|find|help -> read; write -> write
profiles: tool; validate -> read
pkgutil: other; --forget -> remove
  ^--pkgs|--files|--pkg-info|--file-info|--check-signature|--payload-files|--groups -> read
scutil: other; ^--get|--dns|--proxy|--nwi|-r -> read
spctl: other; --status|--assess|-a !--add|--remove|--enable|--disable|--master-disable -> read
dscl: other; -read|-readall|-list|-search|-ls -> read; * read|readall|list|search|ls -> read
networksetup: other; long; ^-list*|-get*|-show*|-print* -> read
mdimport: other; ^-L|-A|-X -> read

addgroup adduser groupadd useradd: write
userdel deluser groupdel delgroup rmuser dropuser: other; -> account
passwd gpasswd groupmems: other; -d|--delete -> account
htpasswd: other; -D -> account
smbpasswd pdbedit: other; -x -> account
net: other; windows; user|localgroup|group /delete|/del -> account
ssh-keygen: write; values -f -C -t -N -b; -R -> remove; -l|-F !-H -> read
ssh-add: other; -d|-D -> remove; ^-l|-L -> read
security: other; dump-keychain -> secret; find-*-password -w|-g -> secret
  find-*|list-*|show-*|verify-cert !-s -> read
pass gopass: other; show -> secret; ls|list|find -> read; */* $ -> secret
secret-tool: other; lookup|search -> secret
gpg|gpg2: other; --export-secret-keys|--export-secret-subkeys -> secret
  ^-k|-K|--list-keys|--list-secret-keys|--fingerprint|--verify -> read
openssl: other; long; values -in -connect -inform -CAfile; outputs -out -keyout
  -CAcreateserial|-CAserial|-new|-engine|-provider|-writerand|-sess_out|-keylogfile -> unknown
  rsa|ec|pkey|pkcs8|pkcs12 !-pubout|-pubin|-noout|-out -> secret
  x509|crl|verify|version|list|help|ciphers|dgst|sha*|md5|rand|asn1parse|s_client -> read
  req|rsa|ec|pkey -noout -> read

iptables|ip6tables: other; values -t -j -p -i -o
  -F|-X|-D|--flush -> remove; -A|-I|--append|--insert -> write
  -L|-S|--list !-Z|-A|-I|-R|-P|-N -> read
nft: tool
conntrack: other; -D|-F -> remove
arp: other; -d -> remove; !-s|-f -> read
ip: other; values -n -netns -f -family; -b|-batch|-force !-br|-brief -> unknown; monitor -> read
  netns|vrf exec => unknown; * $ -> read; * show|sh|list|ls|lst|get -> read
  link set ... down -> stop; link set -> write
ifconfig: other; long; $ -> read; * $ !-arp|-promisc|-allmulti|-multicast -> read
route: other; -f -> remove; $ -> read
smartctl: other; ^-a|-i|-H|-A|-x|--all|--info|--health|--scan -> read
nvidia-smi: other; ^-L|-q|--list-gpus $ -> read
ifdown: other; -> stop

apt apt-get: tool; values -o -t -c; -s -> unknown; {_REMOVES}; policy -> read
aptitude: tool; -s -> unknown; {_REMOVES}
apt-cache: read; gencaches -> write
dnf yum: tool; {_REMOVES}; history undo|rollback -> uninstall
  history redo|replay|store|new|sync -> write; repolist|provides -> read
zypper: tool; rehearses -D; {_REMOVES}
apk: tool; rehearses -s; {_REMOVES}
snap flatpak port winget choco scoop: tool; {_REMOVES}
nala opkg: other; {_REMOVES}
pkg: other; rehearses -n; {_REMOVES}
brew: tool; rehearses -n; remove|rm|untap -> uninstall
  cleanup|autoremove|link|unlink|upgrade -n|--dry-run -> read
  install --dry-run -> read; bundle check -> read; livecheck -> read
  deps|uses|leaves|desc|config|options|missing|formulae|casks|tap-info|commands -> read
  ^--prefix|--cellar|--cache|--repository -> read; tap|services $ -> read
pacman|aura|yay|paru|pikaur|trizen: other; -R -p|--print -> read; -R|--remove -> uninstall
  -S|-Y -c|--clean -> delete; -Q|--query -> read; -S -s|-i !-y|-u -> read; -S|-U -> write
paccache: other; -r -> delete
dpkg: other; -r|-P|--remove|--purge -> uninstall; -i|--install -> write
  -l|-L|-s|-S|-c|-I|--list|--listfiles|--status|--search|--get-selections -> read
  ^--print-architecture -> read
rpm: other; -e|--erase !--test -> uninstall; -q|--query !--pipe|--eval|-E|-U|-F|--setperms -> read
emerge: other; -C|-c|--unmerge|--depclean !-p -> uninstall
guix: other; package -r|-d -> uninstall
nix-env: other; -e -> uninstall
nix-collect-garbage urpme cuninst: other; -> uninstall
nix-store: other; --gc -> delete
nix-shell: other; code --run --command
"""
