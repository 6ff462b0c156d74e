"""Version control, languages, their packages and their frameworks."""

_NODE = """runs; values -w -C --prefix --workspace --filter --cwd --dir
  publish -> publish; deprecate -> publish; create|init --overwrite|--force -> delete
  create|init ... [-]-overwrite*|[-]-force -> delete"""
_NOT_SCRIPTS = """describe|diff|du|events|get|history|inspect|log|logs -> unknown
  cat|doctor|explain|ps|query|stats|status|top|tree -> unknown"""

ENTRIES = f"""
git|hub: git; action; values -C --git-dir --work-tree --namespace; source -c
  code --exec --upload-pack --receive-pack --extcmd --tree-filter --index-filter --msg-filter
  steers --output --ext-diff --upload-pack --exec --open-files-in-pager
  submodule foreach => unknown joined; bisect run => unknown
  grep -O -> unknown
  credential fill|get -> secret
  clean -n|--dry-run -> read
  clean -> delete
  submodule update -f|--force -> discard
  add -n|--dry-run -> read
  commit --dry-run -> read
  apply --check|--stat|--numstat !--apply -> read
  bundle verify|list-heads -> read
  reset --hard|--merge -> discard
  reset -> write
  * --hard -> discard
  read-tree -u --reset -> discard
  restore --staged|-S !--worktree|-W -> write
  restore -> discard
  checkout|switch|checkout-index -f|--force|--discard-changes|--ours|--theirs -> discard
  checkout -p|--patch|--pathspec-from-file -> discard
  checkout * -B -> history; switch * -C|--force-create -> history
  checkout -b|-B|--orphan|-t|--track|--detach -> write
  checkout -- -> discard
  checkout * * -> discard
  checkout origin/*|upstream/*|refs/*|tags/*|remotes/*|*[0-9].[0-9]|*[0-9].[0-9][0-9] -> write
  checkout feature/*|feat/*|fix/*|bugfix/*|hotfix/*|release/*|dependabot/*|renovate/* -> write
  checkout .|..|./*|../*|/*|*/|*/*/*|*[*]*|.[a-z]*|*.[a-w]*|*.x?*|*.[yz]*|*file|readme -> discard
  checkout src|src/*|lib/*|tests/*|path/*|license -> discard
  rm --cached -> write
  rm|prune|prune-packed -n|--dry-run -> read
  worktree prune -n|--dry-run -> read
  remote|reflog|notes prune|expire|delete -n -> read
  rm -> delete
  push -n|--dry-run -> read
  push -f|-d|--force|--force-with-lease|--delete|--prune|--mirror -> history
  push ... +*|:?* -> history
  branch -d|-D|--delete|-f|--force -> history
  tag -d|--delete|-f|--force -> history
  branch $ !-m|-M|-C|-u|--set-upstream-to|--unset-upstream|--edit-description -> read
  branch|tag -l|--list|--contains|--merged|--no-merged|--points-at -> read
  tag|remote|reflog|submodule|notes $ -> read
  stash drop|clear -> history
  stash list|show -> read
  worktree|notes|sparse-checkout|lfs list|ls-files|status -> read
  bisect log -> read
  reflog expire|delete|drop -> history
  reflog show -> read; reflog head|[0-9]* $ -> read
  remote get-url -> read
  symbolic-ref * $ !-d|--delete -> read
  hash-object !-w -> read
  fsck !--lost-found -> read
  var|help|version|check-ref-format|check-mailmap|verify-pack -> read
  update-ref|replace|symbolic-ref -d|--delete -> history
  gc --prune -> history
  filter-repo --analyze -> write
  filter-branch|filter-repo|prune|obliterate|reset-file -> history
  clear|clear-soft|force-clone -> discard
  config --unset|--unset-all|--remove-section|--replace-all|--add|-e|--edit -> write
  config --get|--get-all|--get-regexp|-l|--list -> read
  config *.* $ -> read
  config get|list -> read
  annotate|blame|cat-file|check-attr|check-ignore|cherry|count-objects|describe|diff -> read
  diff-files|diff-index|diff-tree|for-each-ref|grep|log|ls-files|ls-remote|ls-tree -> read
  merge-base|name-rev|range-diff|rev-list|rev-parse|shortlog|show|show-branch|show-ref -> read
  status|verify-commit|verify-tag|whatchanged -> read
  add|am|apply|branch|checkout|cherry-pick|clone|commit|config|fetch|format-patch|gc -> write
  init|merge|mv|pull|push|rebase|revert|stash|switch|tag -> write
  bisect|difftool|mergetool -> unknown
hg: tool; rehearses -p; revert|strip|rollback !-n -> discard; update|up -C|--clean -> discard
  forget -> write; --config -> unknown
svn: tool; revert -> discard; cleanup !--remove-unversioned|--remove-ignored -> write
jj: other; abandon|restore -> discard
bfg: other; -> history
gh glab: cloud; action; values -R --repo -c --codespace -X --method -H --header -q --jq
  data -t --title -b --body -d --description -n --notes -m --message -f -F --field --raw-field
  api -X=DELETE|--method=DELETE -> remove
  api graphql -> graphql; api -X=GET|--method=GET -> read
  api !-X|--method|-f|-F|--field|--raw-field|--input -> read; api -> unknown
  search -> read; pr checks|diff -> read; ruleset|attestation check|verify -> read
  pr merge|close -d|--delete-branch -> history; run cancel -> kill
  run watch -> read; codespace ports $ -> read
  auth token -> secret; auth status --show-token|-t -> secret
  auth|alias|extension|codespace exec|ssh -> unknown
  repo sync --force -> history; repo edit --visibility -> publish
task-planner|task_planner: other; values --workspace --policy
  approve|resolve -> approval; undo|rollback --force -> approval

npm: tool; action; {_NODE}; exec|x -p --package => unknown
  r|rm|un|remove|unlink -> uninstall; get|i|ci|clean-install -> write; version * -> write
  start|test|restart|stop -> unknown; audit|run $ !--fix -> read
  root|prefix|ping|fund|ll|la|v -> read
pnpm: tool; {_NODE}; exec|dlx => unknown
  r|rm|un|remove|unlink -> uninstall; get|i|ci -> write; version -> write
  {_NOT_SCRIPTS}
  audit $ !--fix -> read; store path|status -> read
yarn: tool; {_NODE}; exec|dlx => unknown; npm publish -> publish
  remove|rm -> uninstall; get|i|ci -> write; version -> write; {_NOT_SCRIPTS}
bun: tool; {_NODE}; x => unknown; language javascript; source -e --eval -p --print
  r|rm|un|remove|unlink -> uninstall; get|i|ci -> write; {_NOT_SCRIPTS}
deno: other; language javascript; eval => unknown source; publish -> publish
npx pnpx bunx: other; code -c --call; idles -c --call; -p --package => unknown
nvm pyenv rbenv rustup sdk volta fnm: tool
dotnet: tool; nuget push -> publish; publish -> unknown; ^--info|--list-sdks|--list-runtimes -> read
  ef database update 0 -> delete
asdf: tool; exec => unknown
mise|rtx: tool; code -c --command
direnv: other; exec _ => unknown
pip: tool; action; versioned; list|show|freeze|check --log|--python -> unknown
  freeze|check|debug|hash -> read; index versions -> read; cache dir -> read
pipx: tool; run --spec => unknown
pipenv: tool; run => unknown; --rm -> delete; graph -> read
poetry: tool; run => unknown; remove|rm -> uninstall; version * -> write; check -> read
pdm hatch rye pixi: tool; run => unknown; remove -> uninstall
uv: tool; run -p --with --python --project --group --extra --directory --env-file => unknown
  tool run --from --with --python => unknown
  remove|rm -> uninstall; version * -> write; version --bump -> write
  lock --check -> read; pip freeze|check -> read; cache|tool|python dir|find -> read
  venv --clear -> delete
venv virtualenv: other; --clear -> delete
uvx: other; --from --with --python => unknown
conda|mamba|micromamba: tool; rehearses -d; run -n -p --name --prefix => unknown
  remove|rm -> uninstall
twine: other; upload -> publish; check -> read
setup.py: other; ... upload -> publish
dart flutter: other; pub publish -> publish
gem: tool; push -> publish
bundle: tool; exec => unknown
cargo: tool; long; rehearses -n; remove|rm -> uninstall; +* publish -> publish
  metadata|locate-project|pkgid|verify-project|read-manifest -> read; ^--list $ -> read
  fmt --check -> read
go: tool; long; clean -n -> read; env !-w|-u -> read; list -toolexec|-export -> unknown
  get -> write; doc -> read
composer: tool; remove|rm -> uninstall; {_NOT_SCRIPTS}
nuget pod: other; ... push -> publish
mvn|mvnw: other; ... deploy|release:perform -> publish
make: other; values -C -f; -n -> unknown
ccache: other; -C|--clear -> delete
pre-commit: other; help|sample-config|validate-config|validate-manifest -> read
black isort prettier rustfmt: other; --check|--check-only|--diff !--write|-w -> read
ruff: other; check --no-cache !--fix|--fix-only|--add-noqa|-o|--output-file -> read
  format --check|--diff -> read; rule|linter|config|version|help -> read
shellcheck yamllint hadolint flake8 pyflakes pycodestyle: list; --output-file -> write
pytest mypy tsc eslint gcc g++ cc clang cmake ninja java javac rustc gradle just
    ffmpeg xcodebuild ansible-lint: other
xcode-select: other; ^-p|--print-path -> read
xcrun: other; simctl list -> read; ^-f|--find|--show-sdk-path|--show-sdk-version -> read
create-vite create-next-app create-react-app create-vue degit cookiecutter copier
    yo: other; --overwrite|--force|-f|--overwrite-if-exists -> delete

manage.py django-admin: other; language python; source -c --command
  reset_db|flush -> delete; migrate * zero -> delete; collectstatic --clear -> delete
rails rake: other; db:schema:load|db:rollback|db:truncate_all|db:seed:replant -> delete
  d -> delete; g -> unknown; credentials:show -> secret
  language ruby; runner|r -e => unknown source
artisan: other; migrate:refresh|migrate:rollback -> delete
alembic: other; downgrade -> delete
prisma: other
drizzle-kit: other; push* --force -> delete
knex sequelize|sequelize-cli typeorm: other; *:rollback|*:undo|*:undo:all|*:revert -> delete
adb: other; shell -s => unknown joined remote; logcat -c -> delete; devices -> read
"""
