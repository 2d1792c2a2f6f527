/* The local scheduler: one loop that waits for children, signals and the time to show their logs. */
#include "pipelines/execute/local.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/cli/progress.h"
#include "pipelines/execute/cards.h"
#include "pipelines/execute/child.h"
#include "pipelines/state/ask.h"
#include "pipelines/state/record.h"

enum {
    GRACE_SECONDS = 5,
    RELAY_NANOSECONDS = 200000000
};

typedef struct {
    pipe_workspace *workspace;
    const pipe_options *options;
    int slots;
    GPtrArray *cards;
    GPtrArray *running;  /* pipe_child */
    GQueue ready, stale; /* jobs that wait for no other: to be judged; judged */
    GHashTable *waiting; /* job -> how many jobs it still waits for */
    int *widths;         /* jobs at each depth */
    int total, begun, failed;
    const pipe_job *first_failure;
    int stopped_by;
    double deadline; /* for children to end by themselves */
    bool killed;
} scheduler;

bool pipe_check_cards(const GPtrArray *jobs, avo_error *err)
{
    g_autoptr(GPtrArray) cards = pipe_cards_find();
    for (guint i = 0; i < jobs->len; i++) {
        const pipe_job *job = jobs->pdata[i];
        if (job->gpu == PIPE_GPU_REQUIRED && !pipe_job_succeeded(job) && MAX(job->card, 0) >= (int)cards->len)
            return avo_fail(err,
                            "%s: %s asks for a GPU, and %s has %u; choose another device, or another machine",
                            job->place, job->name, g_get_host_name(), cards->len);
    }
    return true;
}

static void settle(scheduler *s, pipe_job *job, pipe_outcome outcome)
{
    job->outcome = outcome;
    for (guint i = 0; i < job->before->len; i++) {
        pipe_job *next = job->before->pdata[i];
        guint left = GPOINTER_TO_UINT(g_hash_table_lookup(s->waiting, next));
        if (left == 1)
            g_queue_push_tail(&s->ready, next);
        if (left > 0)
            g_hash_table_insert(s->waiting, next, GUINT_TO_POINTER(left - 1));
    }
}

static void fail(scheduler *s, pipe_job *job, const avo_error *cause)
{
    job->outcome = PIPE_FAILED;
    g_free(job->reason);
    job->reason = g_strdup(cause->message);
    pipe_report_failure(s->workspace, job->name, cause->message);
    if (s->failed++ == 0)
        s->first_failure = job;
}

static void judge_ready(scheduler *s)
{
    for (pipe_job *job; (job = g_queue_pop_head(&s->ready));) {
        g_autoptr(GPtrArray) alone = g_ptr_array_new();
        g_ptr_array_add(alone, job);
        avo_error cause;
        if ((job->ask_later && !pipe_ask(s->workspace, alone, NULL, true, &cause)) ||
            !pipe_judge(s->workspace, job, s->options->force, &cause)) {
            fail(s, job, &cause);
        } else if (job->reason) {
            g_queue_push_tail(&s->stale, job);
        } else {
            avo_note("[%d/%d] %s: its inputs came out the same", ++s->begun, s->total, job->name);
            settle(s, job, PIPE_FRESH);
        }
    }
}

/* Depends on the plan and not on what happens to be running, because threads can change a model's bytes. */
static int threads_for(const scheduler *s, const pipe_job *job)
{
    int cores = s->workspace->cores;
    return job->cores ? MIN(job->cores, cores) : MAX(cores / MIN(s->slots, s->widths[job->depth]), 1);
}

static bool card_is_free(const scheduler *s, int card)
{
    for (guint i = 0; i < s->running->len; i++)
        if (((pipe_child *)s->running->pdata[i])->card == card)
            return false;
    return true;
}

/* Sets *card to the one that the job is to hold, or to -1. */
static bool fits(const scheduler *s, const pipe_job *job, int *card)
{
    int threads = threads_for(s, job);
    for (guint i = 0; i < s->running->len; i++)
        threads += ((pipe_child *)s->running->pdata[i])->threads;
    *card = -1;
    if (threads > MAX(s->workspace->cores, s->slots))
        return false;
    if (job->gpu == PIPE_GPU_NONE || s->cards->len == 0)
        return true;
    for (*card = 0; *card < (int)s->cards->len; ++*card)
        if ((job->card < 0 || job->card == *card) && card_is_free(s, *card))
            return true;
    return false;
}

static void start(scheduler *s, pipe_job *job, int card)
{
    avo_note("[%d/%d] %s: %s", ++s->begun, s->total, job->name, job->reason);
    /* --device cuda:N counts among all cards, so such a job must see them all. */
    const char *visible = card >= 0 && job->card < 0 ? s->cards->pdata[card] : NULL;
    avo_error cause;
    pipe_child *child = pipe_child_start(s->workspace, job, threads_for(s, job), visible, &cause);
    if (child) {
        child->card = card;
        g_ptr_array_add(s->running, child);
    } else {
        fail(s, job, &cause);
    }
}

static bool may_start(const scheduler *s)
{
    return !s->stopped_by && (!s->failed || s->options->keep_going) && (int)s->running->len < s->slots;
}

static void start_what_fits(scheduler *s)
{
    if (may_start(s))
        judge_ready(s);
    for (GList *link = s->stale.head, *next; link && may_start(s); link = next) {
        next = link->next;
        pipe_job *job = link->data;
        int card;
        if (fits(s, job, &card)) {
            g_queue_delete_link(&s->stale, link);
            start(s, job, card);
        }
    }
}

static void signal_children(const scheduler *s, int number)
{
    for (guint i = 0; i < s->running->len; i++)
        kill(-((pipe_child *)s->running->pdata[i])->pid, number);
}

static void tend_children(scheduler *s)
{
    for (guint i = 0; i < s->running->len; i++) {
        pipe_child *child = s->running->pdata[i];
        g_autofree char *prefix = g_strdup_printf(s->slots > 1 ? "  %s: " : "  ", child->job->name);
        int status;
        if (waitpid(child->pid, &status, WNOHANG) != child->pid) {
            pipe_child_relay(child, prefix);
            continue;
        }
        avo_error cause;
        if (s->stopped_by) {
            /* A command that ends with status 0 when it is interrupted has not done its work. */
            kill(-child->pid, SIGKILL);
        } else if (pipe_child_finish(child, status, prefix, &cause)) {
            double seconds = avo_seconds() - child->started;
            g_autofree char *duration = avo_format_duration(seconds);
            if (seconds >= 1)
                avo_note("%sdone in %s", prefix, duration);
            settle(s, child->job, PIPE_DONE);
        } else {
            s->killed |= WIFSIGNALED(status) && (WTERMSIG(status) == SIGKILL || WTERMSIG(status) == SIGTERM);
            fail(s, child->job, &cause);
        }
        g_ptr_array_remove_index(s->running, i--);
    }
}

static volatile sig_atomic_t received;

static void receive(int number)
{
    if (number != SIGCHLD)
        received = number;
}

static void obey_signal(scheduler *s)
{
    int number = received;
    received = 0;
    if (number == SIGTSTP) {
        signal_children(s, SIGSTOP);
        raise(SIGSTOP);
        signal_children(s, SIGCONT);
    } else if (s->stopped_by && (number || avo_seconds() > s->deadline)) {
        signal_children(s, SIGKILL);
    } else if (number) {
        s->stopped_by = number;
        s->deadline = avo_seconds() + GRACE_SECONDS;
        signal_children(s, number);
    }
}

static bool any_child_ended(const scheduler *s)
{
    siginfo_t ended = {0};
    for (guint i = 0; i < s->running->len && !ended.si_pid; i++)
        waitid(P_PID, ((pipe_child *)s->running->pdata[i])->pid, &ended, WEXITED | WNOHANG | WNOWAIT);
    return ended.si_pid != 0;
}

static void loop(scheduler *s)
{
    static const int numbers[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGTSTP};
    struct sigaction previous[G_N_ELEMENTS(numbers)];
    sigset_t handled, usual;
    sigemptyset(&handled);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        sigaddset(&handled, numbers[i]);
        sigaction(numbers[i], &(struct sigaction){.sa_handler = receive, .sa_flags = SA_RESTART},
                  &previous[i]);
        if (numbers[i] == SIGHUP && previous[i].sa_handler == SIG_IGN) /* nohup */
            signal(SIGHUP, SIG_IGN);
    }
    for (start_what_fits(s); s->running->len > 0; start_what_fits(s)) {
        /* Blocked between the look and the sleep, so that no child's end slips in between. */
        sigprocmask(SIG_BLOCK, &handled, &usual);
        if (!received && !any_child_ended(s))
            pselect(0, NULL, NULL, NULL, &(struct timespec){.tv_nsec = RELAY_NANOSECONDS}, &usual);
        sigprocmask(SIG_SETMASK, &usual, NULL);
        obey_signal(s);
        tend_children(s);
        obey_signal(s);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        sigaction(numbers[i], &previous[i], NULL);
}

static void enlist(scheduler *s, pipe_job *job)
{
    s->widths[job->depth]++;
    if (pipe_job_succeeded(job))
        return;
    guint unfinished = 0;
    for (guint i = 0; i < job->after->len; i++)
        unfinished += !pipe_job_succeeded(job->after->pdata[i]);
    g_hash_table_insert(s->waiting, job, GUINT_TO_POINTER(unfinished));
    if (unfinished == 0)
        g_queue_push_tail(&s->ready, job);
    s->total++;
}

bool pipe_run_local(pipe_workspace *workspace, const GPtrArray *jobs, const pipe_options *options,
                    int *stopped_by, bool *killed, avo_error *err)
{
    g_autoptr(GPtrArray) cards = pipe_cards_find();
    g_autoptr(GPtrArray) running = g_ptr_array_new_with_free_func((GDestroyNotify)pipe_child_free);
    g_autoptr(GHashTable) waiting = g_hash_table_new(NULL, NULL);
    g_autofree int *widths = g_new0(int, jobs->len + 1);
    scheduler s = {workspace, options, options->jobs, cards, running, .waiting = waiting, .widths = widths};
    bool wants_cards = false;
    for (guint i = 0; i < jobs->len; i++) {
        enlist(&s, jobs->pdata[i]);
        wants_cards |= ((pipe_job *)jobs->pdata[i])->gpu != PIPE_GPU_NONE;
    }
    if (s.slots == 0)
        s.slots = wants_cards ? MAX((int)cards->len, 1) : 1;
    loop(&s);
    g_queue_clear(&s.ready);
    g_queue_clear(&s.stale);
    *stopped_by = s.stopped_by;
    *killed = s.killed;
    if (s.stopped_by)
        return avo_fail(err, "interrupted; the same command goes on from here");
    if (s.failed > 1)
        return avo_fail(err, "%s and %d more failed; the same command tries them again",
                        s.first_failure->name, s.failed - 1);
    return !s.failed || avo_fail(err, "%s: %s failed; the same command tries it again",
                                 s.first_failure->place, s.first_failure->name);
}
