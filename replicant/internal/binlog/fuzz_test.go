package binlog

import (
	"bytes"
	"runtime/metrics"
	"slices"
	"testing"

	"github.com/replicant-cdc/replicant/offsets"
)

func seedLogs() [][][]byte {
	set, _ := offsets.ParseGTIDSet(testUUID + ":1-5:9:blue:3")
	begin := queryEvent("BEGIN")
	mariaDBStart := event(typeMariaDBGTID, u64(5), zeros(11))
	return [][][]byte{
		{rotateEvent("b.000001", 4), endingAt(123, formatEvent("8.4.2")), event(typePreviousGTIDs, encodeSet(set)), event(typeHeartbeat, []byte("b.000001"))},
		{gtidEvent(1), begin, tableMapEvent(), rowsEvent(zeros(5)), queryEvent("SAVEPOINT `a`"), queryEvent("ROLLBACK TO `a`"), commitEvent()},
		{taggedEvent("blue", 4), queryEvent("CREATE TABLE t (a INT)"), event(typeIncident, zeros(3))},
		{gtidEvent(2), queryEvent("XA START X'61',X'',1"), event(typeXAPrepare, []byte{0, 1, 0, 0, 0, 1}, zeros(7), []byte("a"))},
		{gtidEvent(3), payloadEvent(begin, tableMapEvent(), rowsEvent(zeros(50)), commitEvent())},
		{gtidEvent(4), event(typePayload, []byte{0}, begin, event(typePartialUpdate, u64(7), []byte{2, 0, 1, 1, 1}), commitEvent())},
		{formatEvent("10.11.6-MariaDB"), event(typeGTIDList, []byte{1, 0, 0, 0}, u64(1<<32), u64(4)), mariaDBStart,
			event(typeZippedWriteV1, u64(7), []byte{1, 1}, zipped("\x00abcd")), event(typeCompressedQuery, zeros(14), zipped("COMMIT"))},
		{event(typeExecuteLoad, zeros(27), []byte("LOAD DATA INFILE 'f' INTO TABLE t"))},
		{rotateEvent("b.000001", 1<<64-30), endingAt(1, event(typeStop))},
	}
}

// cut splits input into events by their sizes, and keeps what does not fit as a last event.
func cut(input []byte) (events [][]byte) {
	for len(input) >= headerSize {
		size := min(max(int(le.Uint32(input[sizeAt:])), headerSize), len(input))
		raw := bytes.Clone(input[:size])
		le.PutUint32(raw[sizeAt:], uint32(size))
		events, input = append(events, raw), input[size:]
	}
	return append(events, bytes.Clone(input))
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// FuzzReader runs every event parser, without checksums so that changed bytes reach them.
func FuzzReader(f *testing.F) {
	for _, events := range seedLogs() {
		f.Add(slices.Concat(events...))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		events := cut(input)
		// zlib packs about a thousand bytes into one, and a growing buffer copies itself.
		allowed := uint64(4<<20 + 8<<10*len(input))
		for _, raw := range events {
			if len(raw) > typeAt && raw[typeAt] == typePayload { // the window that a frame may ask for, and zstd's ratio
				allowed += uint64(2*maxWindow + 128<<10*len(raw))
			}
		}
		before := allocated()
		reader := readerOf(events...)
		defer reader.Close()
		for range 1000 {
			e, err := reader.Next()
			if err != nil {
				break
			}
			parseFurther(t, e)
		}
		for stream, buffer := bytes.NewReader(input), new(eventBuffer); ; { // as from a file, where sizes may lie
			if _, err := buffer.read(stream); err != nil {
				break
			}
		}
		if used := allocated() - before; used > allowed {
			t.Fatalf("%d bytes of input took %d bytes", len(input), used)
		}
	})
}

func parseFurther(t *testing.T, e *Event) {
	var set offsets.GTIDSet
	switch e.Kind {
	case Start:
		set.Add(e.Transaction.GTID)
	case Previous:
		if earlier, err := e.PreviousGTIDs(); err == nil {
			set = earlier
		}
	case TableMap:
		_, _ = e.TableName()
		e.TableID()
		e.MapsLikeSequence()
	case Rows:
		if rows, err := e.Rows(); err == nil && (rows.Columns < 0 || rows.Columns > 8*len(rows.Present)) {
			t.Fatalf("%d columns with a bitmap of %d bytes", rows.Columns, len(rows.Present))
		}
	case Prepare:
		_, _, _ = e.Prepared()
	}
	// Whatever is accepted goes into the checkpoint, which must load again.
	if stored, err := offsets.ParseGTIDSet(set.String()); err != nil || stored.String() != set.String() {
		t.Fatalf("%q comes back as %q, %v", set, stored, err)
	}
}
