/* Output folders: locking, resuming, and never harming what another wrote. */
#include <unistd.h>

#include "common/base/files.h"
#include "common/cli/output.h"
#include "tests/unit.h"

static avo_error err;

static int enter_scratch(void **state)
{
    *state = g_dir_make_tmp("avocet-XXXXXX", NULL);
    return chdir(*state);
}

static int leave_scratch(void **state)
{
    g_autofree char *folder = *state;
    return chdir("/") != 0 || !avo_tree_remove(folder, &err);
}

static avo_output *open_as(const char *path, const char *program, int identity)
{
    g_autoptr(json_t) value = json_integer(identity);
    return avo_output_open(path, program, value, &err);
}

static void put(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    assert_true(avo_folder_make(folder, &err) && avo_file_write(path, "x", 1, &err));
}

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static void finish_with(const char *path, const char *file)
{
    g_autoptr(avo_output) output = open_as(path, "train", 1);
    assert_non_null(output);
    g_autofree char *inside = avo_output_path(output, file);
    put(inside);
    assert_true(avo_output_commit(output, &err));
}

static void a_finished_folder_is_replaced_whole(G_GNUC_UNUSED void **state)
{
    finish_with("deep/out/", "sub/first");
    finish_with("deep/out", "second");
    assert_true(exists("deep/out/second"));
    assert_false(exists("deep/out/sub") || exists("deep/out.partial") || exists("deep/out.replaced"));
}

static void only_the_same_identity_resumes(G_GNUC_UNUSED void **state)
{
    for (int round = 0; round < 3; round++) {
        g_autoptr(avo_output) output = open_as("out", "train", round / 2);
        assert_int_equal(avo_output_resumed(output), round == 1);
        assert_int_equal(exists("out.partial/work"), round == 1);
        assert_false(exists("out"));
        put("out.partial/work");
    }
}

static void a_second_writer_is_refused(G_GNUC_UNUSED void **state)
{
    g_autoptr(avo_output) first = open_as("out", "train", 1);
    put("out.partial/work");
    assert_null(open_as("out", "train", 2));
    assert_contains(err.message, "another process");
    assert_true(avo_output_commit(first, &err) && exists("out/work"));
}

typedef struct {
    gint *waiting;
    avo_output *output;
    avo_error err;
} racer;

static void *race(void *data)
{
    racer *r = data;
    g_autoptr(json_t) identity = json_integer(1);
    g_atomic_int_add(r->waiting, -1);
    while (g_atomic_int_get(r->waiting) > 0)
        g_thread_yield();
    r->output = avo_output_open("out", "train", identity, &r->err);
    return NULL;
}

static void the_loser_of_a_race_is_told_of_the_winner(G_GNUC_UNUSED void **state)
{
    for (int round = 0; round < 500; round++) {
        gint waiting = 2;
        racer first = {.waiting = &waiting}, second = {.waiting = &waiting};
        GThread *other = g_thread_new("second", race, &second);
        race(&first);
        g_thread_join(other);
        assert_true(!first.output != !second.output);
        assert_contains(first.output ? second.err.message : first.err.message, "another process");
        avo_output_close(first.output);
        avo_output_close(second.output);
    }
}

static void what_others_wrote_is_never_touched(G_GNUC_UNUSED void **state)
{
    finish_with("noted", "model");
    finish_with("run", "model");
    const char *const cases[][2] = {{"photos", "photos/a.jpg"},
                                    {"file", "file"},
                                    {"x", "x.partial/mine"},
                                    {"y", "y.replaced/mine"},
                                    {"noted", "noted/notes.txt"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        put(cases[i][1]);
        assert_null(open_as(cases[i][0], "train", 1));
        assert_contains(err.message, "choose another output");
        assert_true(exists(cases[i][1]));
    }
    assert_null(open_as("run", "eval", 1));
    assert_true(exists("run/model"));
}

static void nothing_unfinished_is_left(G_GNUC_UNUSED void **state)
{
    avo_output_close(open_as("idle", "train", 1));
    assert_false(exists("idle.partial"));
    finish_with("out", ".abc" AVO_UNFINISHED_SUFFIX);
    g_autoptr(GPtrArray) files = avo_folder_list("out/", &err);
    assert_int_equal(files->len, 1);
    assert_string_equal(files->pdata[0], AVO_OUTPUT_MARKER);
}

static void removal_does_not_follow_links(G_GNUC_UNUSED void **state)
{
    put("kept/photo");
    put("gone/file");
    assert_int_equal(symlink("../kept", "gone/link"), 0);
    assert_true(avo_tree_remove("gone", &err));
    assert_true(exists("kept/photo") && !exists("gone"));
}

static void relative_paths_lead_there(G_GNUC_UNUSED void **state)
{
    put("a/b/file");
    assert_int_equal(symlink("a/b", "short"), 0);
    const char *const cases[][3] = {
        {"a/b", "a/c", "../c"}, {"a", "a", "."}, {"short/new", "set", "../../../set"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = avo_path_relative(cases[i][0], cases[i][1]);
        assert_string_equal(path, cases[i][2]);
    }
}

#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(a_finished_folder_is_replaced_whole),
        IN_SCRATCH(only_the_same_identity_resumes),
        IN_SCRATCH(a_second_writer_is_refused),
        IN_SCRATCH(what_others_wrote_is_never_touched),
        IN_SCRATCH(nothing_unfinished_is_left),
        IN_SCRATCH(removal_does_not_follow_links),
        IN_SCRATCH(relative_paths_lead_there),
        IN_SCRATCH(the_loser_of_a_race_is_told_of_the_winner),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
