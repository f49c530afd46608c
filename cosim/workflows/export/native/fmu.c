/* FMI 2.0 co-simulation around stepping.h. Compile this file alone, as C99. */

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* In source form, each function's name starts with the model's, so that FMUs can be linked together.
   As with the standard's header, FMI2_OVERRIDE_FUNCTION_PREFIX puts FMI2_ACTUAL_FUNCTION_PREFIX in
   its place, or else nothing. */
#ifndef FMI2_FUNCTION_PREFIX
#define FMI2_FUNCTION_PREFIX MODEL_IDENTIFIER_
#endif
#if !defined(FMI2_OVERRIDE_FUNCTION_PREFIX) && !defined(FMI2_ACTUAL_FUNCTION_PREFIX)
#define FMI2_ACTUAL_FUNCTION_PREFIX FMI2_FUNCTION_PREFIX
#endif

#define JOINED(a, b) a##b
#define JOIN(a, b) JOINED(a, b)
#define PRAGMA(text) _Pragma(#text)
#define ALSO_NAMED(alias, name) PRAGMA(weak alias = name)
#if defined(FMI2_ACTUAL_FUNCTION_PREFIX)
/* CasADi's helpers are not static, so they need the prefix too. */
#define CASADI_CODEGEN_PREFIX
#define CODEGEN_PREFIX JOIN(FMI2_ACTUAL_FUNCTION_PREFIX, model_)
#define PREFIXED(name) JOIN(FMI2_ACTUAL_FUNCTION_PREFIX, name)
#if defined(__ELF__) && defined(__PIC__) && !defined(__PIE__) && !defined(FMI2_OVERRIDE_FUNCTION_PREFIX)
/* Bound for a shared library, where a host looks for the plain names. Weak ones cannot clash. */
#define API(type, name) ALSO_NAMED(name, PREFIXED(name)) type PREFIXED(name)
#else
#define API(type, name) type PREFIXED(name)
#endif
#elif defined(_WIN32)
#define API(type, name) __declspec(dllexport) type name
#else
#define API(type, name) __attribute__((visibility("default"))) type name
#endif

#include "stepping.h"

typedef enum { OK, WARNING, DISCARD, FAILED } Status;
enum { CO_SIMULATION = 1, LAST_SUCCESSFUL_TIME = 2 };
enum { FIRST_PARAMETER = INPUTS + OUTPUTS, VARIABLES = FIRST_PARAMETER + PARAMETERS };
typedef const unsigned *References;

typedef struct {
    void (*logger)(void *, const char *, Status, const char *, const char *, ...);
    void *(*allocate)(size_t, size_t);
    void (*release)(void *);
    void (*finished)(void *, Status);
    void *environment;
} Host;

typedef struct {
    Plant plant;
    Host host;
    char name[256];
} Instance;

static Status fail(const Instance *c, const char *format, ...) {
    char text[1024], escaped[2048], *out = escaped;
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    /* The logger reads % as printf does, and # as the start of a value reference. */
    for (const char *in = text; *in; *out++ = *in++)
        if (*in == '%' || *in == '#') *out++ = *in;
    *out = 0;
    if (c->host.logger) c->host.logger(c->host.environment, c->name, FAILED, "logStatusError", escaped);
    return FAILED;
}

API(const char *, fmi2GetTypesPlatform)(void) { return "default"; }
API(const char *, fmi2GetVersion)(void) { return "2.0"; }

API(void *, fmi2Instantiate)(const char *name, int type, const char *guid, const char *resources,
                             const Host *host, int visible, int logging) {
    Instance *c = calloc(1, sizeof *c);
    if (!c) return NULL;
    if (host) c->host = *host;
    snprintf(c->name, sizeof c->name, "%s", name ? name : "");
    if (type != CO_SIMULATION || !guid || strcmp(guid, GUID)) {
        fail(c, "this binary is for co-simulation, with the GUID %s", GUID);
        free(c);
        return NULL;
    }
    start(&c->plant);
    return c;
}

API(void, fmi2FreeInstance)(Instance *c) { free(c); }
API(Status, fmi2SetDebugLogging)(Instance *c, int on, size_t n, const char *const *kinds) { return OK; }
API(Status, fmi2EnterInitializationMode)(Instance *c) { return OK; }
API(Status, fmi2ExitInitializationMode)(Instance *c) { return OK; }
API(Status, fmi2Terminate)(Instance *c) { return OK; }

API(Status, fmi2SetupExperiment)(Instance *c, int has_tolerance, double tolerance, double begin,
                                 int has_end, double end) {
    c->plant.origin = c->plant.time = begin;
    return OK;
}

API(Status, fmi2Reset)(Instance *c) {
    start(&c->plant);
    return OK;
}

API(Status, fmi2GetReal)(Instance *c, References references, size_t count, double *values) {
    const Plant *p = &c->plant;
    for (size_t i = 0; i < count; i++) {
        unsigned r = references[i];
        if (r >= VARIABLES) return fail(c, "no variable has the value reference %u", r);
        if (r >= FIRST_PARAMETER) values[i] = p->parameters[r - FIRST_PARAMETER];
        else values[i] = r >= INPUTS ? p->now[STATES + r - INPUTS] : p->commands[r];
    }
    return OK;
}

API(Status, fmi2SetReal)(Instance *c, References references, size_t count, const double *values) {
    for (size_t i = 0; i < count; i++) {
        unsigned r = references[i], parameter = r - FIRST_PARAMETER;
        double value = values[i];
        if (r >= VARIABLES) return fail(c, "no variable has the value reference %u", r);
        if (!isfinite(value)) return fail(c, "%s must be finite, not %g", NAMES[r], value);
        if (r < INPUTS) c->plant.commands[r] = value;
        else if (r < FIRST_PARAMETER) return fail(c, "%s is an output", NAMES[r]);
        else if (parameter >= TUNABLE) {
            if (value != DEFAULTS[parameter])
                return fail(c, "%s is fixed. Change it in the scenario and export again", NAMES[r]);
        } else if (value < LEAST[parameter])
            return fail(c, "%s must be %s, not %g", NAMES[r],
                        LEAST[parameter] ? "positive" : "zero or more", value);
        else c->plant.parameters[parameter] = value;
    }
    return OK;
}

API(Status, fmi2DoStep)(Instance *c, double time, double step, int no_return) {
    Plant *p = &c->plant;
    if (!p->reason) {
        if (!(step >= 0 && step < 1e15 * PERIOD)) return fail(c, "cannot step by %g s", step);
        if (!(fabs(time - p->time) <= 1e-6 * PERIOD + 1e-12 * fabs(time)))
            return fail(c, "a step starts at %.12g s, but the plant is at %.12g s", time, p->time);
        if (SAMPLED && fabs(step / PERIOD - rint(step / PERIOD)) > 1e-9)
            return fail(c, "a model in discrete time steps by multiples of %g s, not by %g s", PERIOD, step);
        if (step == 0 || advance(p, time, step)) return OK;
    }
    return fail(c, "%s at %.6g s: %s", p->reason, p->time, p->detail);
}

API(Status, fmi2GetFMUstate)(Instance *c, void **saved) {
    if (!*saved && !(*saved = malloc(sizeof(Plant)))) return fail(c, "out of memory");
    memcpy(*saved, &c->plant, sizeof(Plant));
    return OK;
}

API(Status, fmi2SetFMUstate)(Instance *c, void *saved) {
    if (!saved) return fail(c, "no state was given");
    memcpy(&c->plant, saved, sizeof(Plant));
    return OK;
}

API(Status, fmi2FreeFMUstate)(Instance *c, void **saved) {
    if (saved) free(*saved), *saved = NULL;
    return OK;
}

API(Status, fmi2GetRealStatus)(Instance *c, int kind, double *value) {
    if (kind != LAST_SUCCESSFUL_TIME) return DISCARD;
    *value = c->plant.time;
    return OK;
}

#define NO_STATUS(name) \
    API(Status, name)(Instance *c, int kind, void *value) { return DISCARD; }
NO_STATUS(fmi2GetStatus)
NO_STATUS(fmi2GetIntegerStatus)
NO_STATUS(fmi2GetBooleanStatus)
NO_STATUS(fmi2GetStringStatus)

#define NO_VARIABLES(name)                                                        \
    API(Status, name)(Instance *c, References r, size_t count, const void *values) { \
        return count ? fail(c, "every variable is a Real") : OK;                  \
    }
NO_VARIABLES(fmi2GetInteger)
NO_VARIABLES(fmi2GetBoolean)
NO_VARIABLES(fmi2GetString)
NO_VARIABLES(fmi2SetInteger)
NO_VARIABLES(fmi2SetBoolean)
NO_VARIABLES(fmi2SetString)

#define UNSUPPORTED(name, arguments) \
    API(Status, name) arguments { return fail(c, #name " is not supported"); }
UNSUPPORTED(fmi2CancelStep, (Instance *c))
UNSUPPORTED(fmi2SerializedFMUstateSize, (Instance *c, void *saved, size_t *size))
UNSUPPORTED(fmi2SerializeFMUstate, (Instance *c, void *saved, char *bytes, size_t size))
UNSUPPORTED(fmi2DeSerializeFMUstate, (Instance *c, const char *bytes, size_t size, void **saved))
UNSUPPORTED(fmi2GetDirectionalDerivative,
            (Instance *c, References of, size_t m, References by, size_t n, const double *in, double *out))
UNSUPPORTED(fmi2SetRealInputDerivatives,
            (Instance *c, References r, size_t n, const int *orders, const double *values))
UNSUPPORTED(fmi2GetRealOutputDerivatives,
            (Instance *c, References r, size_t n, const int *orders, double *values))
