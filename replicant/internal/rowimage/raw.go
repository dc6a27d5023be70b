package rowimage

import (
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/replicant/internal/lenenc"
)

// DescribeColumns fills in what a table map says of each column, undecoded. It keeps no reference to body.
func DescribeColumns(body []byte, raw *events.Raw) error {
	r := lenenc.NewReader(append([]byte(nil), body...))
	r.Bytes(6 + 2)
	for range 2 { // the two names
		r.Counted()
		r.Byte()
	}
	types, metadata := r.Counted(), r.Counted()
	nullable := r.Bytes(uint64(bitmapSize(len(types))))
	if r.Short() {
		return errDamagedMap
	}
	raw.ColumnTypes, raw.Nullable = types, Positions(nullable, len(types))
	for _, code := range types {
		rest, c := lenenc.NewReader(metadata), mapped{storage: storage(code)}
		if !c.readMetadata(&rest) || rest.Short() {
			return errDamagedMap
		}
		size := len(metadata) - rest.Len()
		raw.ColumnMetadata, metadata = append(raw.ColumnMetadata, metadata[:size]), metadata[size:]
	}
	return nil
}

// Positions lists the set bits among the first few of a bitmap.
func Positions(bitmap []byte, bits int) (positions []int) {
	for i := range min(bits, 8*len(bitmap)) {
		if isSet(bitmap, i) {
			positions = append(positions, i)
		}
	}
	return positions
}
