/* An FMU, of FMI 2 or 3 by VERSION, that refuses calls out of the standard's sequence.

   It holds a PI law, torque = feed + sum + gains . (angle, rate) with sum' = -ki angle, and a rotor
   under drive + load. As generated code does, it clears its inputs and states on entering
   initialisation mode. Its token says which other habits it has:
     f  one step of 10 ms per call, whatever the host asks
     s  a first step on leaving initialisation mode
     r  outputs computed when they are read, not in the step */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { ANGLE, RATE, FEED, DRIVE, LOAD, TEXT, SUM, TORQUE, TURN, TURN_RATE,
       KI, GAINS, TURN_START = GAINS + 4, COUNT = TURN_START + 2 };
/* References from ARRAY up mean the two values from there, and from MATRIX up the four. */
enum { ARRAY = 100, MATRIX = 200 };
enum { INSTANTIATED, INITIALISING, STEPPING, ENDED };
typedef void Log2(void *, const char *, int, const char *, const char *, ...);
typedef void Log3(void *, int, const char *, const char *);
typedef struct { double v[COUNT], time; int mode; bool fixed, eager, on_read, unstepped; void *log; } Fmu;

static int refuse(Fmu *f, const char *why) {
    if (VERSION == 2) ((Log2 *)f->log)(0, "f", 3, "error", why);
    else ((Log3 *)f->log)(0, 3, "error", why);
    f->mode = ENDED;
    return 3;
}

static void *make(const char *habits, void *log) {
    Fmu *f = calloc(1, sizeof *f);
    f->fixed = strchr(habits, 'f'), f->eager = strchr(habits, 's'), f->on_read = strchr(habits, 'r');
    f->log = log, f->v[GAINS] = -1;
    return f;
}

static void answer(double *v) {
    v[TORQUE] = v[FEED] + v[TEXT] + v[SUM] + v[GAINS] * v[ANGLE] + v[GAINS + 1] * v[RATE]
              + 10 * v[GAINS + 2] + 100 * v[GAINS + 3];
}

static void move(Fmu *f, double h) {
    double *v = f->v, a = (v[DRIVE] + v[LOAD]) / 0.5;
    if (f->fixed) h = 0.01;
    answer(v);
    v[SUM] -= h * v[KI] * v[ANGLE];
    v[TURN] += h * v[TURN_RATE] + h * h * a / 2, v[TURN_RATE] += h * a;
}

static int step(Fmu *f, double t, double h) {
    if (f->mode != STEPPING || !(h > 0)) return refuse(f, "no step is allowed");
    if (t < f->time - 1e-12 || t > f->time + 1e-12) return refuse(f, "the time has a gap");
    move(f, h);
    f->time = t + h, f->unstepped = false;
    return 0;
}

static int copy(Fmu *f, const unsigned *r, size_t n, double *x, size_t count, bool sets) {
    if (f->mode == ENDED) return refuse(f, "it has ended");
    if (!sets && (f->mode == INSTANTIATED || f->unstepped)) return refuse(f, "a get needs a step first");
    if (!sets && f->on_read) answer(f->v);
    for (size_t i = 0; i < n; i++) {
        unsigned at = r[i] % ARRAY, size = r[i] >= MATRIX ? 4 : r[i] >= ARRAY ? 2 : 1;
        if (size > count) return refuse(f, "too few values");
        if (sets && f->mode == INSTANTIATED && at < SUM && VERSION == 2) return refuse(f, "an input is early");
        if (sets && f->mode == STEPPING && at >= SUM) return refuse(f, "only inputs can be set now");
        memcpy(sets ? f->v + at : x, sets ? x : f->v + at, size * sizeof *x);
        x += size, count -= size;
    }
    f->unstepped = sets && f->mode == STEPPING;
    return count ? refuse(f, "too many values") : 0;
}

static int set_text(Fmu *f, const char *text) {
    double length = strlen(text);
    return copy(f, (unsigned[]){TEXT}, 1, &length, 1, true);
}

static int enter(Fmu *f) {
    if (f->mode++ != INSTANTIATED) return refuse(f, "it is initialised twice");
    memset(f->v, 0, KI * sizeof *f->v);
    f->v[TURN] = f->v[TURN_START], f->v[TURN_RATE] = f->v[TURN_START + 1];
    return 0;
}

static int leave(Fmu *f) {
    double turn = f->v[TURN];
    if (f->mode++ != INITIALISING) return refuse(f, "it is not initialising");
    if (f->eager) move(f, 0.01), f->v[TURN] = turn;
    return 0;
}

#if VERSION == 2
void *fmi2Instantiate(char *n, int type, char *token, char *r, void **host) { return make(token, *host); }
int fmi2SetupExperiment(Fmu *f) { return f->mode == INSTANTIATED ? 0 : refuse(f, "set up late"); }
int fmi2EnterInitializationMode(Fmu *f) { return enter(f); }
int fmi2ExitInitializationMode(Fmu *f) { return leave(f); }
int fmi2DoStep(Fmu *f, double t, double h) { return step(f, t, h); }
int fmi2SetReal(Fmu *f, unsigned *r, size_t n, double *x) { return copy(f, r, n, x, n, true); }
int fmi2GetReal(Fmu *f, unsigned *r, size_t n, double *x) { return copy(f, r, n, x, n, false); }
int fmi2SetString(Fmu *f, unsigned *r, size_t n, char **x) { return set_text(f, *x); }
int fmi2Terminate(Fmu *f) { return f->mode++ == STEPPING ? 0 : (abort(), 3); }
void fmi2FreeInstance(Fmu *f) { free(f); }
#else
void *fmi3InstantiateCoSimulation(char *n, char *token, char *r, bool v, bool l, bool e, bool early,
                                  void *needed, size_t count, void *host, void *log) {
    return make(token, log);
}
int fmi3EnterInitializationMode(Fmu *f) { return enter(f); }
int fmi3ExitInitializationMode(Fmu *f) { return leave(f); }
int fmi3DoStep(Fmu *f, double t, double h) { return step(f, t, h); }
int fmi3SetFloat64(Fmu *f, unsigned *r, size_t n, double *x, size_t m) { return copy(f, r, n, x, m, true); }
int fmi3GetFloat64(Fmu *f, unsigned *r, size_t n, double *x, size_t m) { return copy(f, r, n, x, m, false); }
int fmi3SetString(Fmu *f, unsigned *r, size_t n, char **x) { return set_text(f, *x); }
int fmi3Terminate(Fmu *f) { return f->mode++ == STEPPING ? 0 : (abort(), 3); }
void fmi3FreeInstance(Fmu *f) { free(f); }
#endif
