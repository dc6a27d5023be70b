package debezium

import (
	"encoding/binary"
	"math"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format/jsontext"
)

var (
	pointSchema = structOf("io.debezium.data.geometry.Point", 1,
		doubleSchema.as("x"), doubleSchema.as("y"), bytesSchema.orNull().as("wkb"), int32Schema.orNull().as("srid"),
	).withDoc("Geometry (POINT)")
	geometrySchema = structOf("io.debezium.data.geometry.Geometry", 1,
		bytesSchema.as("wkb"), int32Schema.orNull().as("srid"),
	).withDoc("Geometry").orNull()
)

func appendGeometry(dst []byte, v events.Value) []byte {
	srid, wkb := splitGeometry(v)
	return closeGeometry(append(dst, '{'), srid, wkb)
}

func appendPoint(dst []byte, v events.Value) []byte {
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
	dst = jsontext.AppendFloat(append(dst, `{"x":`...), x, 64)
	dst = jsontext.AppendFloat(append(dst, `,"y":`...), y, 64)
	return closeGeometry(append(dst, ','), srid, wkb)
}

// splitGeometry allows for the empty value that a NOT NULL column can hold.
func splitGeometry(v events.Value) (srid uint32, wkb []byte) {
	stored := v.Bytes()
	if len(stored) < 4 {
		return 0, stored
	}
	return binary.LittleEndian.Uint32(stored), stored[4:]
}

func closeGeometry(dst []byte, srid uint32, wkb []byte) []byte {
	dst = jsontext.AppendBase64(append(dst, `"wkb":`...), wkb)
	return append(appendIntOrNull(append(dst, `,"srid":`...), int64(srid), srid != 0), '}')
}
