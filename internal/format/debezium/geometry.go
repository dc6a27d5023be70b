package debezium

import (
	"encoding/binary"
	"math"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format/connect"
)

var (
	pointSchema = connect.StructOf("io.debezium.data.geometry.Point", 1,
		doubleSchema.As("x"), doubleSchema.As("y"), bytesSchema.OrNull().As("wkb"), int32Schema.OrNull().As("srid"),
	).WithDoc("Geometry (POINT)")
	geometrySchema = connect.StructOf("io.debezium.data.geometry.Geometry", 1,
		bytesSchema.As("wkb"), int32Schema.OrNull().As("srid"),
	).WithDoc("Geometry").OrNull()
)

func expandGeometry(a *connect.Arena, v events.Value) connect.Datum {
	srid, wkb := splitGeometry(v)
	return a.Of(connect.Datum{Value: events.BytesValue(wkb)}, srid)
}

func expandPoint(a *connect.Arena, v events.Value) connect.Datum {
	const xAt, yAt, pointLength = 5, 13, 21 // after the byte order and the type
	srid, wkb := splitGeometry(v)
	x, y := math.NaN(), math.NaN()
	if len(wkb) == pointLength {
		var order binary.ByteOrder = binary.LittleEndian
		if wkb[0] == 0 {
			order = binary.BigEndian
		}
		x, y = math.Float64frombits(order.Uint64(wkb[xAt:])), math.Float64frombits(order.Uint64(wkb[yAt:]))
	}
	return a.Of(connect.Datum{Value: events.FloatValue(x)}, connect.Datum{Value: events.FloatValue(y)},
		connect.Datum{Value: events.BytesValue(wkb)}, srid)
}

// splitGeometry allows for the empty value that a NOT NULL column can hold.
func splitGeometry(v events.Value) (srid connect.Datum, wkb []byte) {
	stored := v.Bytes()
	if len(stored) < 4 {
		return connect.Datum{}, stored
	}
	n := int32(binary.LittleEndian.Uint32(stored))
	return connect.Int(int64(n)).When(n != 0), stored[4:]
}
