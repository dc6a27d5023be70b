package jsonb

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"
)

// leg is one step of a path: a member of an object, or a cell of an array.
type leg struct {
	member  bool
	key     []byte
	index   int
	fromEnd bool
}

// parsePath reads a path as the server writes it into a diff, such as
// $.a."b c"[2][last-1]. It has at least one leg, and no wildcards.
func parsePath(path []byte) (legs []leg, ok bool) {
	path, ok = bytes.CutPrefix(path, []byte("$"))
	for ok && len(path) > 0 && len(legs) < MaxDepth {
		var l leg
		switch path[0] {
		case '.':
			l, path, ok = parseMember(path[1:])
		case '[':
			l, path, ok = parseCell(path[1:])
		default:
			ok = false
		}
		legs = append(legs, l)
	}
	return legs, ok && len(path) == 0 && len(legs) > 0
}

func parseMember(path []byte) (l leg, rest []byte, ok bool) {
	if len(path) == 0 || path[0] != '"' {
		end := bytes.IndexAny(path, ".[")
		if end < 0 {
			end = len(path)
		}
		return leg{member: true, key: path[:end]}, path[end:], end > 0
	}
	for i := 1; i < len(path); i++ {
		switch path[i] {
		case '\\':
			i++
		case '"':
			var key string
			err := json.Unmarshal(Mend(path[:i+1]), &key)
			return leg{member: true, key: []byte(key)}, path[i+1:], err == nil
		}
	}
	return leg{}, nil, false
}

func parseCell(path []byte) (l leg, rest []byte, ok bool) {
	index, rest, closed := bytes.Cut(path, []byte("]"))
	if string(index) == "last" {
		return leg{fromEnd: true}, rest, closed
	}
	index, l.fromEnd = bytes.CutPrefix(index, []byte("last-"))
	n, err := strconv.ParseUint(string(index), 10, 32)
	l.index = int(min(n, math.MaxInt32))
	return l, rest, closed && err == nil
}
