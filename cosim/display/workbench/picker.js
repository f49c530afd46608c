// The searchable list of traces.
