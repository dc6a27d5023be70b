package settings

import (
	"fmt"
	"strconv"
	"strings"
)

// Recommendation is a setting that `replicant plan` proposes. docs/recommendations.md lists them.
type Recommendation struct {
	// Setting is the dotted name, such as "target.types".
	Setting string `json:"setting"`
	// Key names the entry, if the setting is a map.
	Key string `json:"key,omitempty"`
	// Value is written as in a variable. For a list it is one more element.
	Value string `json:"value"`
	// Reason is one or more whole sentences. It quotes no value of any row.
	Reason string `json:"reason"`
	// Lossy means that the setting loses or changes data, and Reason says how.
	Lossy bool `json:"lossy,omitempty"`
	// Columns lists, as "database.table.column", those whose values the target would refuse without it.
	Columns []string `json:"columns,omitempty"`
}

// String returns the setting with its value, as a file would have it.
func (r Recommendation) String() string {
	name, value := r.Setting, strconv.Quote(r.Value)
	switch {
	case r.Key != "":
		name += "." + strconv.Quote(r.Key)
	case strings.HasSuffix(r.Setting, ".exclude"):
		value = "[" + value + "]"
	case r.Value == "true":
		value = r.Value
	}
	return fmt.Sprintf("%s = %s", name, value)
}
