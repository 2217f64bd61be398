package mode

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// A stream's journal stores the mode, so the field names of the modes are a stored format.

// decodersByMode has the modes that a stream supports.
var decodersByMode = map[string]func(*json.Decoder) (Mode, error){
	Append{}.Name(): decodeMode[Append], Upsert{}.Name(): decodeMode[Upsert], Merge{}.Name(): decodeMode[Merge],
	DeleteInsert{}.Name(): decodeMode[DeleteInsert], Snapshot{}.Name(): decodeMode[Snapshot],
}

func decodeMode[M Mode](arguments *json.Decoder) (Mode, error) {
	var m M
	err := arguments.Decode(&m)
	return m, err
}

// MarshalArguments encodes the fields of m for UnmarshalMode.
func MarshalArguments(m Mode) json.RawMessage {
	arguments, _ := json.Marshal(m)
	return arguments
}

// UnmarshalMode decodes the mode called name. An unknown argument is an error, since ignoring the argument would change the result.
func UnmarshalMode(name string, arguments json.RawMessage) (Mode, error) {
	decode, known := decodersByMode[name]
	if !known {
		return nil, fmt.Errorf("mode %q is unknown", name)
	}
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.DisallowUnknownFields()
	return decode(decoder)
}
