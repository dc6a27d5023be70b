package debezium

import "github.com/replicant-cdc/replicant/internal/format/jsontext"

const null = "null"

// appendMember appends a comma, a member's name and a colon.
func appendMember(dst []byte, name string) []byte {
	return append(jsontext.AppendString(append(dst, ','), name), ':')
}

// closeObject makes an object of the members appended since start, each of which begins with a comma.
func closeObject(dst []byte, start int) []byte {
	if len(dst) == start {
		return append(dst, "{}"...)
	}
	dst[start] = '{'
	return append(dst, '}')
}

func appendList[T any](dst []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	dst = append(dst, '[')
	for i, item := range items {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendItem(dst, item)
	}
	return append(dst, ']')
}

func appendStringOrNull(dst []byte, s string) []byte {
	if s == "" {
		return append(dst, null...)
	}
	return jsontext.AppendString(dst, s)
}

func appendIntOrNull(dst []byte, n int64, known bool) []byte {
	if !known {
		return append(dst, null...)
	}
	return jsontext.AppendInt(dst, n)
}
