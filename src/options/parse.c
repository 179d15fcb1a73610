// Reads options from the command line, and from the options files that it names, which may name
// more of them.
#include "base/error.h"
#include "base/fingerprint.h"
#include "base/memory.h"
#include "base/notes.h"
#include "base/text.h"
#include "options/file_text.h"
#include "options/named_inputs.h"
#include "options/table.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

// Far beyond any real options file. They make a wrong one, such as a matrix, fail quickly.
enum { MAX_FILE_BYTES = 1 << 20, MAX_DEPTH = 32, MAX_FILES = 1000 };

enum { PATH_BYTES = 2 * OPTION_TEXT_BYTES }; // a folder and a name

static const char INPUT_SUFFIX[] = ".opts";

// Where options are being read from: an options file, or the command line.
typedef struct Source {
  const struct Source *parent; // what named this file; NULL for the command line
  const char *path;
  struct stat identity;
  int depth;
  int *files_read;             // by all sources together
  char where[PATH_BYTES + 32]; // "FILE:LINE: ", to start a message with
} Source;

static bool read_file(Options *options, const Source *parent, const char *path,
                      const NamedInput *named);

static bool is_file(const Source *source) { return source->parent != NULL; }

static bool same_file(const struct stat *a, const struct stat *b) {
  return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

// Writes the path that `name` has if it is taken from the source's folder. Returns false if that
// would be no other path than `name`.
static bool path_beside(const Source *source, const char *name, char path[PATH_BYTES]) {
  if (!is_file(source) || name[0] == '/') return false;
  const char *slash = strrchr(source->path, '/');
  if (!slash) return false;

  snprintf(path, PATH_BYTES, "%.*s/%s", (int)(slash - source->path), source->path, name);
  return true;
}

// A path in an options file may mean a file beside it or, as in PETSc, in the working directory.
static bool locate(const Source *source, const char *name, char path[PATH_BYTES]) {
  struct stat beside;
  const bool exists_beside = path_beside(source, name, path) && stat(path, &beside) == 0;
  if (!exists_beside) {
    snprintf(path, PATH_BYTES, "%s", name);
    return true;
  }

  struct stat here;
  if (stat(name, &here) == 0 && !same_file(&beside, &here))
    return error_raise(STATUS_BAD_INPUT,
                       "%s'%s' is ambiguous: both '%s' and './%s' exist; give the full path",
                       source->where, name, path, name);
  return true;
}

// NAME or NAME.opts, unless a file has that name. A folder of results may well have it.
static const NamedInput *find_named_input(const char *name) {
  struct stat existing;
  if (stat(name, &existing) == 0 && !S_ISDIR(existing.st_mode)) return NULL;

  const size_t length = strlen(name);
  for (const NamedInput *input = named_inputs; input->file; input++) {
    if (strncmp(input->file, name, length) != 0) continue;

    const char *rest = input->file + length;
    if (!*rest || strcmp(rest, INPUT_SUFFIX) == 0) return input;
  }
  return NULL;
}

// Remembers a file that no output may overwrite.
static bool protect_input(Options *options, const char *path) {
  const FileIdentity input = file_identity(path);
  if (input.inode == 0) return true;
  for (int i = 0; i < options->input_count; i++)
    if (is_same_file(input, options->inputs[i])) return true;

  if (options->input_count == MAX_INPUTS)
    return error_raise(STATUS_BAD_INPUT, "the options may name at most %d files", MAX_INPUTS - 1);
  options->inputs[options->input_count] = input;
  options->input_count++;
  return true;
}

static bool set(Options *options, const Source *source, const OptionSpec *spec, const char *value) {
  if (!option_set(options, spec, value, source->where)) return false;

  options->settings_read++;
  int *given = (int *)((char *)options + spec->given_at);
  *given = options->settings_read;
  return true;
}

static bool include(Options *options, const Source *source, const OptionSpec *spec,
                    const char *path) {
  const NamedInput *named = find_named_input(path);
  if (named) path = named->file;

  // Of nested files, the result records only the one that the user named.
  if (!is_file(source) && !set(options, source, spec, path)) return false;
  return read_file(options, source, path, named);
}

// `value` is NULL for an option that stands alone.
static bool apply(Options *options, const Source *source, const char *name, const char *value) {
  const OptionSpec *spec = option_find(strcmp(name, "h") == 0 ? "help" : name);
  if (!spec) return option_refuse_unknown(name, source->where);

  const bool is_options_file = spec->value_at == offsetof(Options, options_file);
  const bool is_matrix_file = spec->value_at == offsetof(Options, f);
  const bool names_a_file = (is_options_file || is_matrix_file) && value && *value;
  if (!names_a_file) return set(options, source, spec, value);

  char path[PATH_BYTES];
  if (!locate(source, value, path) || !protect_input(options, path)) return false;
  if (is_options_file) return include(options, source, spec, path);
  return set(options, source, spec, path);
}

// A dash before a digit starts a negative number.
static bool is_option_name(const char *word) {
  return word[0] == '-' && (word[1] == '-' || isalpha((unsigned char)word[1]));
}

static bool read_words(Options *options, const Source *source, int count, char *const words[]) {
  for (int i = 0; i < count; i++) {
    if (!is_option_name(words[i]))
      return error_raise(STATUS_BAD_INPUT,
                         "%sunexpected '%.200s': an option starts with a plain dash, as in -n 100, "
                         "and takes at most one value",
                         source->where, words[i]);

    const int dashes = words[i][1] == '-' ? 2 : 1;
    const char *start = words[i] + dashes;
    const int length = (int)strcspn(start, "=");
    char name[128];
    snprintf(name, sizeof name, "%.*s", length, start);

    const char *value = NULL;
    if (start[length] == '=') {
      value = start + length + 1;
    } else if (i + 1 < count && !is_option_name(words[i + 1])) {
      i++;
      value = words[i];
    }
    if (!apply(options, source, name, value)) return false;
  }
  return true;
}

static bool read_text(Options *options, Source *source, char *text, size_t size) {
  if (size > MAX_FILE_BYTES)
    return error_raise(STATUS_BAD_INPUT, "options file '%s' is larger than the limit of %d bytes",
                       source->path, MAX_FILE_BYTES);
  if (size == 0 && S_ISREG(source->identity.st_mode))
    note_add("options file '%s' is empty, so it sets nothing", source->path);
  if (memchr(text, '\0', size))
    return error_raise(STATUS_BAD_INPUT,
                       "options file '%s' is binary or UTF-16; save it as UTF-8 text",
                       source->path);

  char *rest = file_text_clean(text);
  for (int line_number = 1; *rest; line_number++) {
    snprintf(source->where, sizeof source->where, "%s:%d: ", source->path, line_number);

    LineWords words;
    if (!file_text_split_line(file_text_take_line(&rest), &words, source->where)) return false;
    if (!read_words(options, source, words.count, words.word)) return false;
  }
  return true;
}

static bool check_nesting(const Source *source) {
  const char *where = source->parent->where;
  for (const Source *outer = source->parent; is_file(outer); outer = outer->parent)
    if (same_file(&outer->identity, &source->identity))
      return error_raise(STATUS_BAD_INPUT, "%soptions file '%s' includes itself", where,
                         source->path);

  *source->files_read += 1;
  if (source->depth > MAX_DEPTH || *source->files_read > MAX_FILES)
    return error_raise(STATUS_BAD_INPUT, "%soptions files may nest %d deep and number %d in all",
                       where, MAX_DEPTH, MAX_FILES);
  return true;
}

static bool refuse_unreadable(const Source *source, int cause) {
  char hint[1024] = "";
  if (cause == ENOENT) {
    for (const NamedInput *input = named_inputs; input->file; input++) {
      const char *separator = input == named_inputs ? "; the named inputs are " : ", ";
      const int name_length = (int)(strlen(input->file) - strlen(INPUT_SUFFIX));
      APPEND(hint, "%s%.*s", separator, name_length, input->file);
    }
  }
  return error_raise(STATUS_BAD_INPUT, "%scannot read options file '%s': %s%s",
                     source->parent->where, source->path, strerror(cause), hint);
}

// Takes one byte more than a file may have, which shows that it is too long.
static bool load_text(Source *source, const NamedInput *named, char *text, size_t *size) {
  if (named) {
    *size = strnlen(named->text, MAX_FILE_BYTES + 1);
    memcpy(text, named->text, *size);
    source->identity.st_ino = (ino_t)(named - named_inputs); // on no device, so like no real file
    return true;
  }

  FILE *file = fopen(source->path, "rb");
  if (!file) return refuse_unreadable(source, errno);

  *size = fread(text, 1, MAX_FILE_BYTES + 1, file);
  const bool loaded = !ferror(file) && fstat(fileno(file), &source->identity) == 0;
  if (!loaded) refuse_unreadable(source, errno);
  fclose(file);
  return loaded;
}

// `named` is the named input that `path` stands for, or NULL for a file on disk.
static bool read_file(Options *options, const Source *parent, const char *path,
                      const NamedInput *named) {
  Source source = {
      .parent = parent, .path = path, .depth = parent->depth + 1, .files_read = parent->files_read};
  char *text = ALLOCATE(char, MAX_FILE_BYTES + 2); // with the byte too many, and a final 0
  size_t size = 0;
  const bool loaded = load_text(&source, named, text, &size);

  options->texts_read = fingerprint_add(options->texts_read, text, size);
  if (!named && !S_ISREG(source.identity.st_mode)) options->read_a_stream = true;

  const bool ok = loaded && check_nesting(&source) && read_text(options, &source, text, size);
  memory_release(text);
  return ok;
}

static void set_defaults(Options *options) {
  memset(options, 0, sizeof *options);
  for (int i = 0; i < option_count; i++) {
    const OptionSpec *spec = &option_table[i];
    if (*spec->preset) option_set(options, spec, spec->preset, "");
  }
}

bool options_parse(Options *options, int count, char *const words[]) {
  set_defaults(options);
  protect_input(options, "/proc/self/exe");

  int files_read = 0;
  const Source command_line = {.files_read = &files_read};
  if (!read_words(options, &command_line, count, words)) return false;

  if (options->help || options->version) return true;
  return options_resolve(options);
}
