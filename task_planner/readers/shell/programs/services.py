"""Containers, clouds, databases and the web."""

_CONTAINER = """-e -u -w -v -p -l -m -h --env --env-file --user --workdir --volume --publish --name
    --network --net --mount --label --memory --platform --entrypoint --restart --cpus --gpus
    --index"""
_COMPOSE = "up|create --remove-orphans|-V|--renew-anon-volumes -> remove"
_UNATTENDED = "-auto-approve|--auto-approve|--terragrunt-non-interactive|--non-interactive"
_FETCH = """-X -o -u -T -A -b -c -e -m -w -x -D -K -Q --request --output --user --upload-file
    --quote --user-agent --max-time --connect-timeout --retry --write-out --cacert --proxy
    --resolve --max-redirs -r --range"""

ENTRIES = f"""
docker|podman|nerdctl: tool; action; data -e --env --label --build-arg --tag --filter
  values -H -p --host --context --config --file --project-name --profile --env-file --name
  exec _ {_CONTAINER} => read remote
  container|compose exec _ -f {_CONTAINER} => read remote
  run _ {_CONTAINER} => unknown remote
  container|compose run _ -f {_CONTAINER} => unknown remote
  images|port -> read; buildx du -> read; system df -> read; compose|container images|port -> read
  compose config !-o|--output -> read; compose {_COMPOSE}
  compose down|rm -v|--volumes -> delete; swarm leave -> remove
  run|exec -> unknown; pull -> write; push -> publish; image|manifest|compose push -> publish
  build|buildx --push -> publish
docker-compose podman-compose: dashed
kubectl|oc|kubecolor: tool; action; data --from-literal
  values -n -c -f -l -o -s --namespace --container --context --kubeconfig --cluster --user --as
    --output
  exec _ => read remote; drain -> kill; replace --force -> remove; apply --prune -> remove
  rollout undo -> restart; run|exec|debug -> unknown
  get -o=name|-o=wide -> read; get secret*|*,secret* -o|--output|--template -> secret
  config view --raw -> secret; create token -> secret; view-secret|extract -> secret
  --dry-run=client|--dry-run=server -> read; kustomize !-o|--output|--enable-exec -> read
  api-resources|api-versions|wait -> read; cluster-info !--output-directory -> read
  auth can-i|whoami -> read
  config current-context -> read; config unset -> write
helm: tool; action; values -n -f --namespace --kube-context --values --set; un -> uninstall
  rollback -> restart; push -> publish
  template|lint|env|verify !--output-dir|--post-renderer -> read
crictl: tool; rmp -> remove
lxc|incus: tool; exec _ => read remote; query -> unknown
kind minikube k3d virsh multipass colima argocd flux velero istioctl nomad consul etcdctl packer
    vercel netlify firebase ansible-galaxy: cloud
railway: tool; run -s -e --service --environment => unknown; variables -> secret
auth0: cloud; logs tail -> read; api delete -> remove; api < -> unknown
  api get -> read; api * $ !-d|--data -> read
vagrant: tool; code -c --command; halt -> stop; reload -> restart
pvesm: other; free -> delete
ansible: other; code -a --args; --list-hosts -> read
  -a=*state=absent*|--args=*state=absent* -> remove
ansible-playbook: other; --syntax-check|--list-hosts|--list-tasks|--list-tags -> read
ansible-vault: other; view -> secret; decrypt -> secret
ansible-doc: read
ansible-inventory ansible-config: other
  --list|--graph|--host !--output -> read; list|dump|view -> read

terraform|tofu|terragrunt: tool; action; long; apply -destroy|--destroy|-replace -> remove
  ... apply|apply-all {_UNATTENDED} -> unattended; apply * -> unattended; apply < -> unattended
  force-unlock|taint -> remove; state push -> overwrite; get -> write; plan|apply -> unknown
  output|validate|graph|providers $ -> read; output -> read; fmt -check -> read; state pull -> read
  providers schema -> read
pulumi: tool; values -C -s --cwd --stack
  up|update -y|--yes|-f|--skip-preview -> unattended; ... --show-secrets -> secret
cdk cdktf: other; deploy --require-approval=never -> unattended
  ls|list|doctor|docs|notices|diff -> read; context !--reset|--clear|-e -> read
sam: other; deploy --no-confirm-changeset -> unattended
azd: other; up|provision --no-prompt -> unattended
aws|awscli: cloud; action; values --profile --region --output --endpoint-url --query
  s3 rb -> delete; s3 sync --delete -> delete; s3 mv -> write; s3 presign -> read
  * get-object|get-object-torrent|get-export|get-sdk|get-job-output|get-media -> write
  * schedule-key-deletion|release-address|close-account -> remove
  * get-secret-value|batch-get-secret-value|get-login-password|export-credentials -> secret
  sts get-session-token|assume-role -> secret
  ssm get-param* --with-decryption -> secret; configure get *secret*|*token* -> secret
  * filter-*|lookup-*|batch-get-*|head-*|validate-*|estimate-*|simulate-*|scan|wait -> read
  logs tail -> read; * transact-get-*|test-dns-answer -> read; * * help $ -> read
az: cloud; action; ... deallocate -> stop; ... get-credentials -> write
  acr repository untag -> remove
  keyvault secret show|download -> secret; account get-access-token -> secret
  ... keys list -> secret; deployment ... create --mode=complete -> unattended
  rest -m=delete|--method=delete -> remove; * * exists -> read; * exists -> read
  * log tail -> read; find -> read
gcloud: cloud; action; values --project --account --configuration --format --zone --region
  code --command
  ... get-credentials -> write; ... versions access -> secret; ... print-*-token -> secret
  * logs read|tail -> read; builds log -> read; topic -> read; ... backups restore -> overwrite
  config unset -> write; logging read -> read
  storage rsync --delete-unmatched-destination-objects -> delete
gsutil: tool; rsync -d !-n -> delete; rb -> delete; stat -> read
s3cmd mc: other; rb -> delete
rclone: tool; mirrors; rehearses -n
  sync|move|moveto|deletefile|rmdirs|dedupe !-n -> delete; -n -> unknown
  lsd|lsl|lsf|lsjson|size|listremotes -> read
borg restic: other; values -r --repo; rehearses -n
  snapshots|list|ls|info|stats|diff -> read
doctl: cloud; apps|a d -> remove
heroku: cloud; run -a --app => unknown remote; pg:reset -> delete
  pg:backups:restore|pg:copy -> overwrite; config|config:get|auth:token -> secret
flyctl|fly: cloud; code -C --command; scale count 0 -> stop
bq supabase: cloud; db diff -> unknown
eksctl hcloud ibmcloud linode-cli oci openstack scw wrangler: cloud
vault: cloud; read -> secret; kv get -> secret; secrets|auth|audit disable -> remove
op: other; read -> secret; item|document get -> secret
bw: other; get -> secret; list items -> secret; export -> secret
doppler infisical: other; secrets $ -> secret; secrets get|download -> secret; export -> secret
sops: other; exec-env _ => unknown joined; -d|--decrypt -> secret; decrypt -> secret

psql pgcli: database; values -d -h -p -U -v --dbname; source -c --command; script -f --file
  steers -o --output -L; ^-l|--list -> read
mysql mariadb mycli: database; values -u -h -P -D -S; source -e --execute --init-command
  steers --tee --pager; attached -p
sqlite3|sqlite litecli: database; long; file sqlite; values -separator -nullvalue -newline
  source -cmd -e; script -init
duckdb: database; long; file; source -c -s -cmd; script -init -f
sqlcmd: database; values -S -U -P -d; source -q -Q; script -i; steers -o
invoke-sqlcmd: database; source -query; script -inputfile
clickhouse-client snowsql impala-shell: database; source -q --query; script -f
cqlsh trino presto: database; source -e --execute; script -f --file
usql: database; source -c --command; script -f --file
hive beeline spark-sql: database; source -e; script -f
sqlplus: database
cypher-shell: database; operands; values -u -p -a -d; script -f --file
mongosh mongo: interpreter; language mongo; source --eval; script -f --file
dropdb: other; -> delete
pg_restore: other; values -d -h -p -U -n -t -f; -c|--clean -> overwrite
pg_resetwal: other; !-n -> overwrite
pg_archivecleanup: other; !-n -> delete
pg_isready mysqlshow: read
mongorestore mongoimport: other; --drop -> overwrite
postsuper: other; -d -> delete
flushall flushdb: other; -> delete
redis-cli|redis|valkey-cli|keydb-cli: redis; action; deaf
  values -h -p -a -n -u -s -r -i --user --pass --pattern
  --eval|--rdb|--pipe|--cluster|--functions-rdb|--lru-test -> unknown; --scan|--bigkeys $ -> read
  flushall|flushdb|del|delex|delifeq|unlink|hdel|hgetdel|srem|zrem*|lrem|ltrim|getdel -> delete
  xdel*|xackdel|xtrim|lpop|rpop|spop|zpop*|bzpop*|blpop|brpop|*mpop|*.del|*.drop*|*.clear -> delete
  expire|pexpire|expireat|pexpireat * 0|-* -> delete; swapdb -> overwrite
  replicaof|slaveof no -> write; replicaof|slaveof -> overwrite; shutdown -> stop
  client|script|function kill -> kill; debug segfault|crash*|restart|panic -> stop
  acl deluser -> account; acl log reset -> remove; config resetstat -> remove
  xgroup destroy|delconsumer -> delete; function|script delete|flush -> delete
  cluster reset|forget|flushslots|delslots* -> remove; slowlog|latency|commandlog reset -> remove
  config get requirepass|masterauth -> secret; memory purge -> write
  get|mget|getrange|substr|strlen|lcs|getbit|bitcount|bitpos|bitfield_ro|dump|exists|type -> read
  keys|scan|randomkey|dbsize|ttl|pttl|expiretime|pexpiretime|object|sort_ro|pfcount -> read
  info|ping|echo|time|lastsave|role|lolwut|select|command|monitor|pubsub|*subscribe -> read
  hget|hmget|hgetall|hkeys|hvals|hlen|hexists|hstrlen|hrandfield|hscan|httl|hpttl -> read
  hexpiretime|hpexpiretime|lrange|llen|lindex|lpos|xrange|xrevrange|xlen|xinfo|xread -> read
  smembers|scard|sismember|smismember|srandmember|sscan|sunion|sinter|sintercard|sdiff -> read
  zrange|zrangeby*|zrevrange*|zscore|zmscore|zcard|zcount|zlexcount|zrank|zrevrank|zscan -> read
  zrandmember|zdiff|zunion|zinter|zintercard|xpending|geopos|geodist|geohash|geosearch -> read
  georadius*_ro|eval_ro|evalsha_ro|fcall_ro|json.get|json.mget|json.type|ft.search|ft.info -> read
  acl users|cat|list|whoami|getuser|log|help|genpass|dryrun -> read
  client|config|function|script|module|memory|xgroup|debug help|list|info|get*|id|stats -> read
  memory|latency|slowlog|commandlog usage|doctor|latest|history|histogram|graph|get|len|help -> read
  hello|wait|readonly -> read; sort|georadius* ... store|storedist -> write; sort|georadius* -> read
  memory malloc-stats -> read; function|script dump|exists|show -> read; client trackinginfo -> read
  cluster info|nodes|slots|shards|myid|keyslot|count*|getkeysinslot|links|replicas|help -> read
  --scan|--bigkeys|--memkeys|--stat|--latency $ -> read
  set*|mset*|psetex|getset|getex|append|incr*|decr*|hset*|hmset|hincr*|lpush*|rpush*|lset -> write
  linsert|sadd|zadd|zincrby|xadd|xack|xgroup|pfadd|geoadd|publish|persist|*expire|*save -> write

curl: http; values {_FETCH}
  data -d -H -F --data --data-raw --data-binary --data-urlencode --json --form --header
wget: http; values -O -o -P --method --output-document --post-file --body-file
  data --post-data --header
http|https|xh: http; values -a -o --auth --output
invoke-webrequest|iwr invoke-restmethod|irm: http
fetch aria2c lynx: download
"""
