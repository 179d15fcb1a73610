// Gathers every subject's evidence on rank 0, hands it to the judge of speed, and puts the verdicts
// into words.
#include "base/fingerprint.h"
#include "base/memory.h"
#include "base/notes.h"
#include "base/stall.h"
#include "base/text.h"
#include "diagnose/diagnose.h"
#include "diagnose/kinds.h"
#include "diagnose/speed_judge.h"
#include "machine/host.h"

#include <inttypes.h>

// A slow node would fill the list with its ranks. Beyond this many, the worst stands for all.
enum { MOST_NAMED_ON_A_NODE = 4 };
// Spells are spoken of if they are this much worse than the subject's mean.
static const double NOTABLE_SPELL = 1.15;

static Hardware hardware_of(const Result *result) {
  const Machine *machine = result->machine;
  const uint64_t processor = fingerprint_add_text(0, machine->processor);
  Hardware hardware = {.model = fingerprint_add_text(processor, machine->device.name),
                       .ranks = comm_node()->size,
                       .threads = machine->own.threads,
                       .device_sharers = machine->on_same_device.size,
                       .rows = result->set_up.rows};

  if (result->options->per_node) {
    hardware.threads = (int)comm_sum_counts(comm_team(), machine->own.threads);
    hardware.device_sharers = (int)comm_max(comm_team(), hardware.device_sharers);
    hardware.memory_bytes = host_memory_total();
  }
  return hardware;
}

// The watch may notice a pause just after the sample that it fell in has ended.
static bool spans_a_pause(const Samples *samples, int64_t i) {
  const unsigned before = i > 0 ? samples->own[i - 1].pauses : 0;
  const unsigned after = i + 1 < samples->count ? samples->own[i + 1].pauses : stall_pauses();
  return after != before;
}

// A copy is timed by its samples. In a coupled run all ranks take as long as the slowest, so a rank
// is timed outside its waits.
static void add_times(SpeedEvidence *evidence, const Result *result) {
  const Samples *samples = &result->samples;
  const double units = result->options->matmult ? (double)result->options->its : 1;

  // A job that was suspended whole lost that time through nobody's fault.
  const Group *job = comm_job();
  const bool was_suspended = 2 * comm_sum_counts(job, stall_pauses() > 0 ? 1 : 0) > job->size;

  TimedSample *timed = ALLOCATE(TimedSample, samples->count);
  int64_t count = 0;
  for (int64_t i = 0; i < samples->count; i++) {
    if (was_suspended && spans_a_pause(samples, i)) continue;

    const double seconds =
        result->options->per_node ? samples->seconds[i] : samples->own[i].seconds;
    timed[count++] = (TimedSample){.wall_seconds = samples->own[i].ended - sample_start(result, i),
                                   .own_seconds = units * seconds};
  }

  speed_evidence_add_times(evidence, timed, count);
  memory_release(timed);
}

static SpeedEvidence own_evidence(const Result *result) {
  SpeedEvidence evidence = {.hardware = hardware_of(result),
                            .leads_its_node = comm_node()->rank == 0,
                            .failed = verdict_has_failed(&result->verdict),
                            .interior_bytes = 1};

  // Like copies do the same work. Ranks that share a device were timed together, for each byte.
  if (!result->options->per_node) {
    const double products = result->options->matmult ? 1 : result->solve.scalars.iterations;
    if (!result->machine->devices_are_shared) {
      evidence.boundary_bytes = products * result->samples.own_boundary_bytes;
      evidence.packed_stretches = products * result->samples.own_stretches;
    }
    evidence.interior_bytes = fmax(result->samples.own_bytes - evidence.boundary_bytes, 1);
  }

  add_times(&evidence, result);
  return evidence;
}

// What rank 0 has once the judge has spoken.
typedef struct {
  Result *result;
  const SpeedEvidence *subjects;
  const SpeedVerdict *verdicts;
  int count;
} Judged;

static int rank_of(const Judged *judged, int subject) {
  const Result *result = judged->result;
  return result->options->per_node ? result->diagnosis.copies[subject].first_rank : subject;
}

static void accuse(const Judged *judged, int subject, int more_on_its_node) {
  const SpeedVerdict *verdict = &judged->verdicts[subject];
  char text[sizeof((Suspect){0}.text)] = "";

  if (verdict->overall > 1)
    APPEND(text, "%s%.0f%% slower than its like", verdict->may_be_worse ? "at least " : "",
           100 * (verdict->overall - 1));
  else
    APPEND(text, "on the whole no slower than its like");

  if (verdict->worst > NOTABLE_SPELL * verdict->overall) {
    APPEND(text, ", and at least %.1f times as slow in spells", verdict->worst);
    if (verdict->overall > 1)
      APPEND(text, "; it lost %.0f%% of its time", 100 * (1 - 1 / verdict->overall));
  }
  if (more_on_its_node > 0) APPEND(text, ", and %d more ranks there are slow", more_on_its_node);

  const int rank = rank_of(judged, subject);
  const char *host = judged->result->machine->placements[rank].host;
  suspects_add(&judged->result->suspects,
               suspect_of(SUSPECT_SLOW, rank, host, verdict->since_seconds), "%s", text);
}

// A node's slow ranks.
typedef struct {
  int count;
  int worst;
} Crowd;

static void accuse_ranks(const Judged *judged) {
  const Placement *placements = judged->result->machine->placements;
  const SpeedVerdict *verdicts = judged->verdicts;
  Crowd *on_node = ALLOCATE(Crowd, judged->count); // by the node's first rank

  for (int rank = 0; rank < judged->count; rank++) {
    if (verdicts[rank].standing != SPEED_SLOW) continue;
    Crowd *crowd = &on_node[placements[rank].node];
    if (crowd->count == 0 || verdicts[rank].overall > verdicts[crowd->worst].overall)
      crowd->worst = rank;
    crowd->count++;
  }

  for (int rank = 0; rank < judged->count; rank++) {
    if (verdicts[rank].standing != SPEED_SLOW) continue;
    const Crowd crowd = on_node[placements[rank].node];
    if (crowd.count <= MOST_NAMED_ON_A_NODE)
      accuse(judged, rank, 0);
    else if (rank == crowd.worst)
      accuse(judged, rank, crowd.count - 1);
  }
  memory_release(on_node);
}

static void accuse_copies(const Judged *judged) {
  for (int i = 0; i < judged->count; i++) {
    if (judged->verdicts[i].standing != SPEED_SLOW) continue;
    judged->result->diagnosis.copies[i].slow = true;
    accuse(judged, i, 0);
  }
}

static void excuse_as_unlike(UnjudgedList *list, int rank, const Hardware *own,
                             const Hardware *fellow) {
  char lack[sizeof((Unjudged){0}.reason)] = "it is unlike its fellows, with ";
  if (own->ranks < fellow->ranks)
    APPEND(lack, "%d of their %d ranks", own->ranks, fellow->ranks);
  else if (own->threads < fellow->threads)
    APPEND(lack, "%d of their %d threads", own->threads, fellow->threads);
  else if (hardware_has_less_memory(own, fellow))
    APPEND(lack, "%.0f%% of their memory", 100 * own->memory_bytes / fellow->memory_bytes);
  else
    APPEND(lack, "%d ranks on a device for their %d", own->device_sharers, fellow->device_sharers);

  unjudged_add(list, SUSPECT_SLOW, rank, lack);
}

static void list_unjudged(const Judged *judged) {
  UnjudgedList *list = &judged->result->diagnosis.unjudged;

  for (int i = 0; i < judged->count; i++) {
    const SpeedVerdict *verdict = &judged->verdicts[i];
    const int rank = rank_of(judged, i);

    switch (verdict->standing) {
    case SPEED_FIT:
    case SPEED_SLOW:
    case SPEED_FAILED: break; // the verdict of the run says so
    case SPEED_FEW_SAMPLES:
      unjudged_add(list, SUSPECT_SLOW, rank, "it took fewer than three samples");
      break;
    case SPEED_NO_LIKE:
      unjudged_add(list, SUSPECT_SLOW, rank,
                   "no other node has the same hardware, ranks and threads");
      break;
    case SPEED_SMALL_SHARE:
      unjudged_add(list, SUSPECT_SLOW, rank, "its share of the matrix is under half the usual one");
      break;
    case SPEED_UNLIKE_FELLOWS:
      excuse_as_unlike(list, rank, &judged->subjects[i].hardware,
                       &judged->subjects[verdict->fellow].hardware);
      break;
    }
  }
}

static void state_mixture(const Judged *judged) {
  enum { MOST_KINDS_SHOWN = 4 };
  int *members = ALLOCATE(int, judged->count); // by a kind's lowest subject
  for (int i = 0; i < judged->count; i++) {
    const SpeedStanding standing = judged->verdicts[i].standing;
    if (standing == SPEED_FIT || standing == SPEED_SLOW) members[judged->verdicts[i].kind]++;
  }

  char shown[1024] = "";
  int kinds = 0;
  for (int i = 0; i < judged->count; i++) {
    if (members[i] == 0) continue;
    kinds++;
    if (kinds > MOST_KINDS_SHOWN) continue;

    const Copy *copy = &judged->result->diagnosis.copies[i];
    APPEND(shown, "%s%d of %s with %d threads and %d ranks on the node", kinds > 1 ? "; " : "",
           members[i], copy->device[0] ? copy->device : copy->processor,
           judged->subjects[i].hardware.threads, judged->subjects[i].hardware.ranks);
  }

  if (kinds > 1)
    note_add("the copies are of %d kinds, each judged among its like: %s", kinds, shown);
  memory_release(members);
}

static void warn_of_machine(Unsteadiness machine) {
  if (machine.slowdown == 0) return;

  const char *how = "is unsteady";
  if (machine.at_start) how = "started slowly";
  if (machine.at_end) how = "slowed down";
  note_add(
      "the machine as a whole %s: for %.0f%% of the run, from %.1f s, it took %.0f%% longer than "
      "at its best, which is no one node's fault",
      how, 100 * machine.share, machine.since_seconds, 100 * (machine.slowdown - 1));
}

static void warn_of_scatter(double scatter) {
  if (!(scatter > MOST_SCATTER)) return; // NaN if nobody was compared

  note_add("the copies within the limit scatter by %.1f%%, which is more than like nodes should; "
           "some of them may be slow",
           100 * scatter);
}

static SubjectKind subject_kind_of(const Result *result) {
  if (result->options->per_node) return SUBJECTS_COPIES;
  return plan_has_grid(result->plan) ? SUBJECTS_STENCIL_RANKS : SUBJECTS_FILE_RANKS;
}

static void judge_and_tell(Result *result, const SpeedEvidence *subjects, int count) {
  SpeedVerdict *verdicts = ALLOCATE(SpeedVerdict, count);
  const FleetVerdict fleet = judge_speed(subject_kind_of(result), subjects, count, verdicts);
  result->diagnosis.scatter = fleet.scatter;
  result->diagnosis.limit = fleet.limit;

  const Judged judged = {
      .result = result, .subjects = subjects, .verdicts = verdicts, .count = count};
  if (result->options->per_node) {
    accuse_copies(&judged);
    state_mixture(&judged);
    if (result->options->print_timing) warn_of_scatter(fleet.scatter);
  } else {
    accuse_ranks(&judged);
  }

  // A run of one rank never set out to compare anything.
  if (count > 1 || result->options->per_node) list_unjudged(&judged);
  if (result->options->print_timing) warn_of_machine(fleet.machine);
  memory_release(verdicts);
}

void fleet_judge(Result *result) {
  const SpeedEvidence own = own_evidence(result);

  // A copy speaks through its first rank.
  const bool speaks = !result->options->per_node || comm_team()->rank == 0;
  Group speakers = comm_split(comm_job(), speaks ? 1 : 0);
  SpeedEvidence *subjects = speaks ? comm_gather(&speakers, &own, sizeof own) : NULL;
  if (result->options->per_node) copies_gather(result, speaks ? &speakers : NULL);

  if (subjects) judge_and_tell(result, subjects, speakers.size);
  memory_release(subjects);
  comm_free(&speakers);
}
