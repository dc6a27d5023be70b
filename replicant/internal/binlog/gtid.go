package binlog

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/replicant-cdc/replicant/offsets"
)

const uuidSize = 16

// uuidCache spares formatting the same server's UUID for every transaction.
type uuidCache struct {
	raw  [uuidSize]byte
	text string
}

func (u *uuidCache) format(raw []byte) string {
	if len(raw) == uuidSize && (u.text == "" || !bytes.Equal(raw, u.raw[:])) {
		u.raw, u.text = [uuidSize]byte(raw), fmt.Sprintf("%x-%x-%x-%x-%x", raw[:4], raw[4:6], raw[6:8], raw[8:10], raw[10:])
	}
	return u.text
}

func (r *Reader) parseStart(e *Event) (t Transaction, err error) {
	c := cursor{rest: e.Body}
	switch e.Type {
	case typeMariaDBGTID:
		t = parseMariaDBStart(&c, e.ServerID)
	case typeTaggedGTID:
		if t, err = r.parseTaggedStart(&c); err != nil {
			return t, err
		}
	default:
		const clockSize, timeSize, hasOriginal = 17, 7, 1 << 55
		c.fixed(1)
		uuid, number := c.bytes(uuidSize), c.fixed(8)
		if e.Type == typeGTID {
			t.GTID = offsets.GTID{Source: r.uuids.format(uuid), Number: number}
		}
		if len(c.rest) >= clockSize+timeSize { // from 8.0.1
			c.bytes(clockSize)
			micros := c.fixed(timeSize)
			if micros&hasOriginal != 0 {
				micros = c.fixed(timeSize)
			}
			t.Committed = commitTime(micros)
		}
	}
	return t, c.err()
}

// commitTime takes 0, which a replica of an old server logs, as unknown.
func commitTime(micros uint64) time.Time {
	if micros == 0 {
		return time.Time{}
	}
	return time.UnixMicro(int64(micros)).UTC()
}

func (r *Reader) parseTaggedStart(c *cursor) (t Transaction, err error) {
	const fieldUUID, fieldNumber, fieldTag, fieldCommitted, fieldOriginallyCommitted = 1, 2, 3, 6, 7
	for range 3 { // the format's version, the size, the last field that must be understood
		c.varint()
	}
	var uuid [uuidSize]byte
	var tag string
	for len(c.rest) > 0 {
		field := c.varint()
		if field > fieldOriginallyCommitted {
			break
		}
		switch field {
		case fieldUUID:
			for i := range uuid {
				uuid[i] = byte(c.varint())
			}
		case fieldNumber:
			t.GTID.Number = c.varint() >> 1 // the low bit is the sign
		case fieldTag:
			tag = string(c.bytes(c.varint()))
		case fieldCommitted, fieldOriginallyCommitted:
			t.Committed = commitTime(c.varint())
		default:
			c.varint()
		}
	}
	if t.GTID.Number == 0 {
		return t, errors.New("its GTID has no number")
	}
	t.GTID.Source = tagged(r.uuids.format(uuid[:]), tag)
	return t, nil
}

func tagged(uuid, tag string) string {
	if tag == "" {
		return uuid
	}
	return uuid + ":" + tag
}

func parseMariaDBStart(c *cursor, server uint32) (t Transaction) {
	const standalone, hasCommitID, preparedXA, completedXA = 1, 2, 64, 128
	const startsAlter, rollsBackAlter = 2, 8
	number, domain, flags := c.fixed(8), c.fixed(4), c.fixed(1)
	t.GTID = offsets.GTID{Source: strconv.FormatUint(domain, 10), Number: number, Server: server}
	t.begins, t.XA = flags&standalone == 0, flags&preparedXA != 0
	if flags&hasCommitID != 0 {
		c.fixed(8)
	}
	if flags&(preparedXA|completedXA) == 0 && len(c.rest) > 0 {
		t.Void = c.fixed(1)&(startsAlter|rollsBackAlter) != 0
	}
	return t
}

// A set with tags marks both ends of its count of sources with this format number.
const taggedFormat = 1

// PreviousGTIDs returns the set in a Previous event.
func (e *Event) PreviousGTIDs() (offsets.GTIDSet, error) {
	var set offsets.GTIDSet
	c := cursor{rest: e.Body}
	if e.Type == typeGTIDList {
		const countBits = 1<<28 - 1
		for n := c.fixed(4) & countBits; n > 0 && !c.short; n-- {
			set.Add(offsets.GTID{Source: strconv.FormatUint(c.fixed(4), 10), Server: uint32(c.fixed(4)), Number: c.fixed(8)})
		}
		return set, c.err()
	}
	sources := c.fixed(8)
	hasTags := sources>>56 == taggedFormat
	if hasTags {
		sources = sources << 8 >> 16
	}
	for ; sources > 0 && !c.short; sources-- {
		source := new(uuidCache).format(c.bytes(uuidSize))
		if hasTags {
			source = tagged(source, string(c.bytes(c.varint())))
		}
		for n := c.fixed(8); n > 0; n-- {
			first, end := c.fixed(8), c.fixed(8)
			if first == 0 || end <= first || end > math.MaxInt64 {
				return set, errMalformed
			}
			set.AddInterval(source, offsets.Interval{First: first, Last: end - 1})
		}
	}
	return set, c.err()
}

// encodeSet is the inverse of PreviousGTIDs, for the dump command.
func encodeSet(set offsets.GTIDSet) []byte {
	sources := set.Sources()
	count := uint64(len(sources))
	hasTags := strings.Contains(strings.Join(sources, ""), ":")
	if hasTags {
		count = taggedFormat<<56 | count<<8 | taggedFormat
	}
	out := binary.LittleEndian.AppendUint64(nil, count)
	for _, source := range sources {
		uuid, tag, _ := strings.Cut(source, ":")
		out, _ = hex.AppendDecode(out, []byte(strings.ReplaceAll(uuid, "-", ""))) // a set holds only valid UUIDs
		if hasTags {
			out = append(append(out, byte(len(tag)<<1)), tag...)
		}
		intervals := set.Intervals(source)
		out = binary.LittleEndian.AppendUint64(out, uint64(len(intervals)))
		for _, in := range intervals {
			out = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(out, in.First), in.Last+1)
		}
	}
	return out
}
