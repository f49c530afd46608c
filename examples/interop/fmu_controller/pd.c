/* The Gyrobot's balance law, as the part of FMI 2 co-simulation that cosim calls. */
#include <stdlib.h>
#include "fmi2Functions.h"

/* Value references, in the order of the variables in balance.py. */
enum { LEAN, LEAN_RATE, SWING, SWING_RATE, SPIN_RATE, TORQUE, TILT_RATE,
       KP, KD, K_SWING, K_SWING_RATE, K_SPIN, COUNT };

fmi2Component fmi2Instantiate(fmi2String name, fmi2Type type, fmi2String guid, fmi2String resources,
                              const fmi2CallbackFunctions *host, fmi2Boolean visible, fmi2Boolean log) {
    double *v = calloc(COUNT, sizeof *v), gains[] = {GAINS};
    for (int i = KP; v && i < COUNT; i++) v[i] = gains[i - KP];
    return v;
}

fmi2Status fmi2DoStep(fmi2Component c, fmi2Real t, fmi2Real h, fmi2Boolean final) {
    double *v = c;
    v[TILT_RATE] = -v[KP] * v[LEAN] - v[KD] * v[LEAN_RATE];
    v[TORQUE] = -v[K_SWING] * v[SWING] - v[K_SWING_RATE] * v[SWING_RATE] - v[K_SPIN] * v[SPIN_RATE];
    return fmi2OK;
}

fmi2Status fmi2SetReal(fmi2Component c, const fmi2ValueReference r[], size_t n, const fmi2Real x[]) {
    for (size_t i = 0; i < n; i++) ((double *)c)[r[i]] = x[i];
    return fmi2OK;
}

fmi2Status fmi2GetReal(fmi2Component c, const fmi2ValueReference r[], size_t n, fmi2Real x[]) {
    for (size_t i = 0; i < n; i++) x[i] = ((double *)c)[r[i]];
    return fmi2OK;
}

fmi2Status fmi2SetupExperiment(fmi2Component c, fmi2Boolean has_tolerance, fmi2Real tolerance,
                               fmi2Real start, fmi2Boolean has_stop, fmi2Real stop) { return fmi2OK; }
fmi2Status fmi2EnterInitializationMode(fmi2Component c) { return fmi2OK; }
fmi2Status fmi2ExitInitializationMode(fmi2Component c) { return fmi2OK; }
fmi2Status fmi2Terminate(fmi2Component c) { return fmi2OK; }
void fmi2FreeInstance(fmi2Component c) { free(c); }
