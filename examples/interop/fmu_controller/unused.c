/* The standard requires these names. This FMU has no use for them, so each returns fmi2Error. */
#define REFUSE(name) int fmi2##name(void) { return 3; }

const char *fmi2GetTypesPlatform(void) { return "default"; }
const char *fmi2GetVersion(void) { return "2.0"; }
REFUSE(SetDebugLogging) REFUSE(Reset) REFUSE(CancelStep)
REFUSE(GetInteger) REFUSE(GetBoolean) REFUSE(GetString)
REFUSE(SetInteger) REFUSE(SetBoolean) REFUSE(SetString)
REFUSE(GetFMUstate) REFUSE(SetFMUstate) REFUSE(FreeFMUstate)
REFUSE(SerializedFMUstateSize) REFUSE(SerializeFMUstate) REFUSE(DeSerializeFMUstate)
REFUSE(GetDirectionalDerivative) REFUSE(SetRealInputDerivatives) REFUSE(GetRealOutputDerivatives)
REFUSE(GetStatus) REFUSE(GetRealStatus) REFUSE(GetIntegerStatus)
REFUSE(GetBooleanStatus) REFUSE(GetStringStatus)
