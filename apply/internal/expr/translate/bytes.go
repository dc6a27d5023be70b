package translate

import (
	"github.com/replicant-cdc/replicant/internal/base/charset"
)

func bytesFunctions() map[string]function {
	return map[string]function{
		"hex": {1, 1, hexOf}, "unhex": {1, 1, unhex}, "md5": {1, 1, md5Of}, "sha2": {2, 2, sha2Of},
		"uuid": {0, 0, randomUUID}, "uuid_to_bin": {1, 2, uuidToBin}, "bin_to_uuid": {1, 2, binToUUID},
	}
}

// madeText describes text that a function makes from what is no text.
func madeText(t *translator, sql string) value {
	return value{sql: sql, class: classText, collation: charset.DefaultCollation("utf8mb4", t.MariaDB, t.Version), coercibility: coercible}
}

func madeBytes(sql string) value {
	return value{sql: sql, class: classBytes, collation: "binary", coercibility: coercible}
}

func hexOf(t *translator, args []value) value {
	if args[0].class.isNumber() {
		return madeText(t, invoke("upper", invoke("to_hex", bits(t, args[0]).sql)))
	}
	return madeText(t, invoke("upper", invoke("encode", as(t, classBytes, args[0]).sql, "'hex'")))
}

func unhex(t *translator, args []value) value {
	return madeBytes(invoke("decode", as(t, classText, args[0]).sql, "'hex'"))
}

func md5Of(t *translator, args []value) value {
	return madeText(t, invoke("md5", as(t, classBytes, args[0]).sql))
}

var sha2Functions = map[int]string{0: "sha256", 224: "sha224", 256: "sha256", 384: "sha384", 512: "sha512"}

func sha2Of(t *translator, args []value) value {
	name, known := sha2Functions[constant(t, args[1], "the length of SHA2")]
	if !known {
		return t.refuse("SHA2 has no such length")
	}
	digest := invoke(name, as(t, classBytes, args[0]).sql)
	if t.isCockroachDB() { // its functions give hexadecimal text
		return madeText(t, digest)
	}
	return madeText(t, invoke("encode", digest, "'hex'"))
}

func randomUUID(t *translator, _ []value) value {
	t.varies("a random value")
	t.draws++
	uuid := "gen_random_uuid()"
	if t.isPostgreSQL(0) && !t.isPostgreSQL(13) {
		uuid = "CAST(md5(CAST(random() AS text) || CAST(clock_timestamp() AS text)) AS uuid)"
	}
	v := madeText(t, cast(uuid, "text"))
	v.uuid = uuid
	return v
}

func bytesOfUUID(text string) string {
	return invoke("decode", invoke("translate", text, "'{-}'", "''"), "'hex'")
}

// swaps reports whether the second argument asks for the parts of the time to be swapped.
func swaps(t *translator, args []value) bool {
	return len(args) == 2 && constant(t, asNumber(t, args[1]), "the flag that swaps a UUID's parts") != 0
}

// rearranged joins ranges of bytes, each given by its start and its length.
func rearranged(sql string, ranges ...[2]string) string {
	var parts []string
	for _, r := range ranges {
		parts = append(parts, invoke("substring", sql, r[0], r[1]))
	}
	return infix("||", parts...)
}

func uuidToBin(t *translator, args []value) value {
	text := as(t, classText, args[0])
	v := madeBytes(bytesOfUUID(text.sql))
	if isRandom := text.uuid != "" && t.draws > 0; !swaps(t, args) || isRandom {
		v.uuid = text.uuid
		return v
	}
	return madeBytes(rearranged(v.sql, [2]string{"7", "2"}, [2]string{"5", "2"}, [2]string{"1", "4"}, [2]string{"9", "8"}))
}

func binToUUID(t *translator, args []value) value {
	sql := as(t, classBytes, args[0]).sql
	if swaps(t, args) {
		sql = rearranged(sql, [2]string{"5", "4"}, [2]string{"3", "2"}, [2]string{"1", "2"}, [2]string{"9", "8"})
	}
	uuid := cast(invoke("encode", sql, "'hex'"), "uuid")
	v := madeText(t, cast(uuid, "text"))
	v.uuid = uuid
	return v
}
