package format

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// MaxTopicLength is Kafka's limit.
const MaxTopicLength = 249

// TopicRule describes the names that IsTopic accepts.
const TopicRule = "a topic's name has up to 249 letters, digits, '.', '_' and '-', and does not start with " + statePrefix

// statePrefix starts the topics that hold checkpoints and leases.
const statePrefix = "_replicant."

// IsTopic reports whether records may go to a topic of that name.
func IsTopic(name string) bool {
	return Sanitize(name) == name && strings.Trim(name, ".") != "" && !strings.HasPrefix(name, statePrefix)
}

func isAlphanumeric(r rune) bool {
	return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9'
}

func isLegal(r rune) bool { return isAlphanumeric(r) || r == '.' || r == '_' || r == '-' }

// IsASCII reports whether a name has only one spelling in a topic.
func IsASCII(name string) bool {
	return !strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII })
}

// Sanitize makes a legal topic name as Debezium does, with one underscore for
// each UTF-16 unit that Kafka does not allow.
func Sanitize(name string) string {
	var legal strings.Builder
	for _, r := range name {
		if isLegal(r) {
			legal.WriteRune(r)
		} else {
			legal.WriteString("__"[:utf16.RuneLen(r)])
		}
	}
	return legal.String()[:min(legal.Len(), MaxTopicLength)]
}

// escape makes a legal topic name that keeps different names apart. What it adds is legal in Avro's names too.
func escape(name string) string {
	var legal strings.Builder
	for _, unit := range utf16.Encode([]rune(name)) {
		if isLegal(rune(unit)) {
			legal.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&legal, "_u%04x", unit)
		}
	}
	if legal.Len() <= MaxTopicLength {
		return legal.String()
	}
	sum := sha256.Sum256([]byte(name))
	suffix := fmt.Sprintf("_%x", sum[:8])
	return legal.String()[:MaxTopicLength-len(suffix)] + suffix
}
