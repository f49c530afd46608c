/* Steps the model of model.h as cosim's own plant does, with error control: by Dormand-Prince
   5(4), and implicitly while it is stiff. */

#include <math.h>
#include <string.h>

#include "model.h"

#define CARRIED (STATES + OUTPUTS)
#define PI 3.14159265358979323846

typedef struct {
    double now[CARRIED]; /* the state, then the outputs */
    double commands[INPUTS + 1], parameters[PARAMETERS + 1];
    /* What the equations take: clipped commands, disturbances, changes of the parameters. */
    double given[INPUTS + 3 * SPELLS + TUNABLE + 1];
    double step, origin, time;
    int standing, implicit;
    int limited; /* whether stability limited the last explicit step */
    double stable_step, lead; /* the explicit method's step, and how far the other method is ahead */
    const char *reason, *detail; /* of the stop, once there is one */
    double work[WORK];
} Plant;

typedef int Equation(const casadi_real **, casadi_real **, casadi_int *, casadi_real *, int);

static void call(Equation *equation, Plant *p, const double *at, double step, double *result) {
    const casadi_real *arguments[POINTERS] = {at, p->given, &step};
    casadi_real *results[POINTERS] = {result};
    equation(arguments, results, 0, p->work, 0);
}

static void start(Plant *p) {
    memset(p, 0, sizeof *p);
    memcpy(p->now, START, sizeof p->now);
    memcpy(p->parameters, DEFAULTS, sizeof p->parameters);
    p->step = PERIOD;
    p->standing = STARTS_STANDING;
}

static int halt(Plant *p, const char *reason, const char *detail) {
    p->reason = reason;
    p->detail = detail;
    return 0;
}

/* The integral of a step that rises as a half cosine. */
static double since(double time, double rise) {
    double eased = fmin(fmax(time, 0), rise);
    double wave = rise ? rise / PI * sin(PI * eased / rise) : 0;
    return (eased - wave) / 2 + fmax(time - rise, 0);
}

static double exposure(const double *spell, double time) {
    return since(time - spell[0], spell[2]) - since(time - spell[1], spell[2]);
}

/* A disturbance takes its mean over the span, so that a short push keeps its impulse. */
static void gather(Plant *p, double time, double span) {
    double *given = p->given, end = time + span;
    for (int i = 0; i < INPUTS; i++)
        *given++ = fmin(fmax(p->commands[i], BOUNDS[i][0]), BOUNDS[i][1]);
    for (int i = 0; i < SPELLS; i++) {
        double exposed = exposure(SPELL[i], end) - exposure(SPELL[i], time);
        double share = end > time ? rint(exposed / (end - time) * 1e10) / 1e10 : 0;
        for (int axis = 0; axis < 3; axis++) *given++ = share * SPELL[i][3 + axis];
    }
    for (int i = 0; i < TUNABLE; i++) *given++ = p->parameters[i] - DEFAULTS[i];
}

static int lifts(Plant *p, double elapsed, double *after) {
    call(model_stand, p, p->now, elapsed, after);
    return after[CARRIED] > 0;
}

/* Stands until lift-off, and returns the rest of the span. */
static double stand(Plant *p, double span) {
    double after[CARRIED + 1], early = 0, late = lifts(p, 0, after) ? 0 : span;
    if (late && lifts(p, late, after))
        for (int i = 0; i < HALVINGS; i++) {
            double middle = (early + late) / 2;
            if (lifts(p, middle, after)) late = middle;
            else early = middle;
        }
    lifts(p, late, after);
    memcpy(p->now, after, sizeof p->now);
    return span - late;
}

/* The squared error of going over half way to a switch, which the stages can miss. */
static double overshoots(Plant *p, double length, const double *end) {
    double before[SWITCHES + 1], after[SWITCHES + 1], switching, squares = 0;
    call(model_switching, p, end, length, &switching);
    if (!switching) return 0;
    call(model_switches, p, p->now, length, before);
    call(model_switches, p, end, length, after);
    for (int i = 0; i < SWITCHES; i++) {
        double share = before[i] / TOLERANCE;
        if (2 * before[i] * after[i] < before[i] * before[i]) squares += share * share;
    }
    return squares;
}

/* Tries one step, and returns its estimated error as a share of what is allowed. */
static double attempt(Plant *p, double length, double *end) {
    double slopes[7][STATES], last[STATES], squares = 0, leap, pulled = 0, moved = 0;
    memcpy(end, p->now, sizeof p->now);
    if (p->implicit) {
        double found[STATES + 1];
        call(model_implicit, p, p->now, length, found);
        memcpy(end, found, sizeof last);
        return found[STATES];
    }
    call(model_slope, p, end, length, slopes[0]);
    for (int stage = 0; stage < 6; stage++) {
        memcpy(last, end, sizeof last);
        for (int i = 0; i < STATES; i++) {
            double sum = 0;
            for (int k = 0; k <= stage; k++) sum += STAGES[stage][k] * slopes[k][i];
            end[i] = p->now[i] + length * sum;
        }
        call(model_slope, p, end, length, slopes[stage + 1]);
    }
    for (int i = 0; i < STATES; i++) {
        double sum = 0;
        for (int k = 0; k < 7; k++) sum += ERRORS[k] * slopes[k][i];
        double share = length * sum / (TOLERANCE * (1 + RELATIVE * fabs(end[i])));
        squares += share * share;
        pulled += (slopes[6][i] - slopes[5][i]) * (slopes[6][i] - slopes[5][i]);
        moved += (end[i] - last[i]) * (end[i] - last[i]);
    }
    p->limited = length * length * pulled > UNSTABLE * UNSTABLE * moved;
    call(model_leap, p, p->now, length, &leap);
    return sqrt(squares + leap * leap + overshoots(p, length, end));
}

/* Takes the step's end as the present, unless the model does not hold there. */
static int accept_step(Plant *p, const double *end, double length) {
    double observed[OUTPUTS + GUARDS], least = 0;
    int breached = -1;
    call(model_observe, p, end, length, observed);
    for (int i = 0; i < GUARDS; i++)
        if (observed[OUTPUTS + i] < least) least = observed[OUTPUTS + (breached = i)];
    for (int i = 0; i < STATES; i++)
        if (RUNAWAY - fabs(end[i]) < least) return halt(p, "diverged", "a state ran away");
    if (breached >= 0) return halt(p, "outside_model", BREACHES[breached]);
    memcpy(p->now, end, STATES * sizeof(double));
    memcpy(p->now + STATES, observed, OUTPUTS * sizeof(double));
    return 1;
}

/* Weighs a step that was accepted, and takes up the other method if that is well ahead. */
static void choose_method(Plant *p, double length) {
    if (!p->implicit) p->stable_step = length;
    double vote = p->implicit ? 1 - length / (DEARER * p->stable_step) : p->limited ? 1 : -1;
    p->lead = fmax(p->lead + vote, 0);
    if (p->lead < PATIENCE) return;
    p->implicit = !p->implicit;
    p->lead = 0;
}

static int integrate(Plant *p, double remaining) {
    double end[CARRIED];
    call(model_jump, p, p->now, remaining, end);
    memcpy(p->now, end, STATES * sizeof(double));
    if (p->standing) {
        remaining = stand(p, remaining);
        if (!remaining) return 1;
        p->standing = 0;
    }
    for (long tries = 0; tries < BUDGET; tries++) {
        double pieces = ceil(remaining / p->step), length = remaining / pieces;
        double ratio = attempt(p, length, end);
        if (!(ratio <= 1)) {
            p->step = length * (ratio > 1 ? fmax(0.1, 0.9 * pow(ratio, -0.2)) : 0.1);
            if (p->step < SHORTEST) break;
            continue;
        }
        if (!accept_step(p, end, length)) return 0;
        p->step = length * (ratio ? fmin(5, 0.95 * pow(ratio, -0.2)) : 5);
        if (STIFF && (p->implicit || pieces > FEW)) choose_method(p, length);
        if (pieces == 1) return 1;
        remaining -= length;
    }
    return halt(p, "diverged", "the equations are singular, not finite or too stiff to integrate");
}

/* Goes in equal spans of at most one period, so a whole number of periods repeats cosim's run. */
static int advance(Plant *p, double time, double duration) {
    double count = fmax(1, ceil(duration / PERIOD - 1e-9)), span = duration / count;
    if (fabs(span - PERIOD) < 1e-9 * PERIOD) span = PERIOD;
    for (double done = 0; done < count; done++) {
        p->time = time + done * span;
        gather(p, p->time - p->origin, span);
        if (!integrate(p, span)) return 0;
        p->time += span;
        for (int i = 0; i < UPRIGHT; i++) {
            double value = p->now[STATES + (int)RANGES[i][0]];
            if (!(RANGES[i][1] <= value && value <= RANGES[i][2])) return halt(p, "fell", FALLS[i]);
        }
    }
    return 1;
}
