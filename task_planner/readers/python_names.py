"""What is known of Python's functions by name. Data only."""

from ..base.words import word_set
from .words import word_table

# What a call does with its first arguments. `.name` is a method of any object.
CALLS = word_table(
    delete="os.remove os.unlink os.rmdir os.removedirs .unlink .rmdir",
    delete_tree="shutil.rmtree .rmtree .remove_tree",
    truncate="os.truncate",
    remove="""
        .delete .delete_many .delete_one .delete_object .delete_objects .delete_bucket .delete_table
        .delete_blob .delete_collection .delete_index .drop_all .drop_collection .drop_database
        .drop_table .destroy .flushall .flushdb .purge .terminate_instances
    """,
    kill="os.kill os.killpg .kill .terminate",
    open="open io.open codecs.open .open",
    list="os.listdir os.scandir os.stat os.walk glob.glob .iterdir",
    read=".read_text .read_bytes .read_csv .read_table .read_json .read_parquet",
    write="os.chown shutil.chown os.mkdir os.makedirs os.chmod os.utime .touch .mkdir .chmod",
    overwrite=".write_text .write_bytes",
    connect="sqlite3.connect",
    approval=".approve_plan .resolve_step",
    undo=".undo .rollback_plan .rollback_plan_async",
    copy="shutil.copy shutil.copy2 shutil.copyfile shutil.copytree os.symlink os.link",
    move="os.rename os.renames os.replace shutil.move",
    shell="""
        os.system os.popen pty.spawn subprocess.run subprocess.call subprocess.check_call
        subprocess.check_output subprocess.Popen subprocess.getoutput subprocess.getstatusoutput
        asyncio.create_subprocess_shell
    """,
    spawn="asyncio.create_subprocess_exec",
    sql=".execute .executemany .executescript .exec_driver_sql .read_sql .read_sql_query .sql",
    http_delete="requests.delete httpx.delete",
    request=".request",
    code="exec eval",
)

TARGET_KEYWORDS = word_set("args cmd command file name path src url")
# These, and a call with such a keyword, may change more than the paths that they are given.
REACH_FURTHER = word_set(
    """
    os.removedirs os.renames os.chown shutil.chown
    dir_fd src_dir_fd dst_dir_fd opener
    """
)
IN_MEMORY = ("numpy.delete", "np.delete", "jax.numpy.delete")  # unlike other `.delete`s

# No function of these changes anything outside the program.
PURE_MODULES = word_set(
    """
    abc base64 binascii bisect calendar cmath collections copy csv dataclasses datetime decimal
    difflib enum fnmatch fractions functools hashlib heapq html itertools json math pprint random
    re shlex statistics string struct textwrap time typing unicodedata urllib.parse uuid
    array ast collections.abc graphlib ipaddress keyword numbers secrets traceback warnings
    zlib zoneinfo
    """
)
# Importing these is harmless; what matters is which of their functions are used.
ACTIVE_MODULES = word_set("os shutil subprocess sys io glob pathlib platform codecs sqlite3")
# Libraries for computing. Their functions and methods change nothing, unless a word of the name
# is one of `OUTSIDE`, or a verb that writes or destroys. That is trusted only beside the modules of
# `BESIDE_COMPUTING`, since a method may belong to an object of any module that is imported.
COMPUTING = word_set("mpmath numpy pandas scipy sympy xarray")
OUTSIDE = word_set(
    """
    autowrap binary cache clipboard codegen ctypes ctypeslib datasets distutils doctest dump eval
    excel exec hardlink io lambdify load memmap mmap os pickle plot plotting popen preview query
    run savefig savemat savetxt savez show spawn sql subprocess symlink sys system test testing to
    tofile ufuncify utilities backends buf compile file hdf path py read writer
    """
)
# These words change a value in memory here, whatever they may do elsewhere.
IN_PLACE = word_set("add append apply assign copy drop insert merge set")
BESIDE_COMPUTING = COMPUTING | PURE_MODULES | {"sys", "platform", "__future__"}
MODULES = PURE_MODULES | ACTIVE_MODULES | {"requests", "httpx", "urllib", "__future__"}

PURE = word_set(
    """
    abs all any ascii bin bool bytearray bytes callable chr complex dict dir divmod enumerate exit
    filter float format frozenset hasattr hash hex id int isinstance issubclass iter len list map
    max min next object oct ord pow print range repr reversed round set slice sorted str sum super
    tuple type zip classmethod property staticmethod
    os.getcwd os.getenv os.getpid os.cpu_count os.environ os.environ.get os.environ.items os.name
    os.sep os.uname sys.argv sys.executable sys.exit sys.path sys.platform sys.stdin sys.stdin.read
    sys.stderr sys.stdout sys.stdout.write sys.stderr.write sys.version sys.version_info
    io.StringIO io.BytesIO pathlib.Path pathlib.Path.cwd pathlib.Path.home platform.machine
    platform.platform platform.python_version platform.system shutil.disk_usage shutil.which
    subprocess.PIPE subprocess.DEVNULL subprocess.STDOUT
    """
)
# Methods of strings, containers, paths and open files. Opening a file is what counts as a write.
PURE_METHODS = word_set(
    """
    add append capitalize close count decode encode endswith exists expanduser extend find findall
    format get glob group groups hexdigest index insert is_dir is_file isdigit isoformat items join
    keys lower lstrip match most_common now partition pop read readline readlines resolve rglob
    rsplit rstrip search setdefault sort split splitlines startswith stat strftime strip strptime
    sub title today update upper values write writelines
    absolute as_posix casefold center cursor fetchall fetchmany fetchone finditer fullmatch isalnum
    isalpha islower isspace isupper ljust relative_to removeprefix removesuffix reverse rfind rjust
    rpartition span total_seconds with_name with_suffix zfill
    """
)
# Ways to reach any function without naming it, and methods that are harmful when handed on.
ESCAPES = word_set(
    """
    __builtins__ __dict__ __globals__ __import__ __subclasses__ __getattribute__ __self__ __loader__
    getattr setattr globals locals vars breakpoint modules f_globals f_builtins rename replace
    unlink rmdir write_text write_bytes
    """
)

# Functions whose result is their arguments as one path, and methods that keep their object's text.
JOINERS = word_set(
    """
    str os.fspath os.path.abspath os.path.expanduser os.path.expandvars os.path.join
    os.path.normpath os.path.realpath shlex.split textwrap.dedent
    """
)
KEEPERS = word_set("absolute expanduser format resolve split strip")
