package values

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// sequences returns SQL for byte sequences, by a number n below 65536, that
// cover a character set. Of the planes beyond the first they take a sample.
func sequences(name, maxLen string) []string {
	const codePoint = "CONVERT(CONVERT(UNHEX(LPAD(HEX(%s), 8, '0')) USING utf32) USING %s)"
	const quad = "CHAR(%d + n DIV 12600, 48 + n DIV 1260 %% 10, 129 + n DIV 10 %% 126, 48 + n %% 10)"
	single, pair := "IF(n < 256, CHAR(n), NULL)", "IF(n >= 32768, CHAR(n), NULL)"
	switch {
	case strings.HasPrefix(name, "utf"), name == "ucs2":
		return []string{fmt.Sprintf(codePoint, "IF(n BETWEEN 55296 AND 57343, 65536 + (n - 55296) * 512 + n % 512, n)", name)}
	case maxLen == "1":
		return []string{single}
	case maxLen == "2":
		return []string{single, pair}
	case maxLen == "3":
		return []string{single, pair, "IF(n >= 32768, CHAR(143, n), NULL)"}
	default:
		return []string{single, pair, fmt.Sprintf(quad, 0x81), fmt.Sprintf(quad, 0xE2)}
	}
}

func TestEveryCharacterSet(t *testing.T) {
	onFlavors(t, []rig.Flavor{rig.MySQL57, rig.MySQL84, rig.MariaDB}, func(t *testing.T, server *rig.MySQLServer) {
		db := server.NewDatabase(t)
		f := follow(t, db)
		bytes := make([]string, 256)
		for b := range bytes {
			bytes[b] = fmt.Sprintf("(%d)", b)
		}
		session := db.Session(t)
		session.Exec(t, "SET sql_mode = '', group_concat_max_len = 1 << 20",
			"CREATE TABLE bytes (b INT PRIMARY KEY)", "INSERT INTO bytes VALUES "+strings.Join(bytes, ","))
		var tables []string
		for _, set := range query(t, db.DB, "SELECT character_set_name, maxlen FROM information_schema.character_sets WHERE character_set_name <> 'binary'") {
			name, table := set[0], "in_"+set[0]
			tables = append(tables, table)
			session.Exec(t, "CREATE TABLE "+table+" (id INT PRIMARY KEY, c MEDIUMTEXT CHARSET "+name+")")
			for i, sequence := range sequences(name, set[1]) {
				highBytes := "TRUE"
				if strings.HasPrefix(sequence, "IF(n < 256") {
					highBytes = "h.b = 0"
				} else if depth == 1 && (server.Flavor != rig.MySQL84 || strings.HasPrefix(name, "utf") && name != "utf8mb4") {
					highBytes = "h.b % 8 = 0" // the tables are the same for all servers, and Unicode's encodings have none
				}
				// One row holds every sequence that the server takes for a character, and can convert.
				session.Exec(t, fmt.Sprintf(`INSERT INTO %[1]s SELECT %[2]d, GROUP_CONCAT(CONVERT(s USING %[3]s) SEPARATOR '')
					FROM (SELECT %[4]s AS s FROM (SELECT h.b * 256 + l.b AS n FROM bytes h, bytes l WHERE %[5]s) numbers) sequences
					WHERE HEX(CONVERT(s USING %[3]s)) = HEX(s) AND CHAR_LENGTH(CONVERT(s USING %[3]s)) = 1
					AND (HEX(CONVERT(CONVERT(s USING %[3]s) USING utf8mb4)) NOT IN ('3F', 'EFBFBD') OR s = '?')`, table, i, name, sequence, highBytes))
			}
			if slices.Contains([]string{"armscii8", "cp932", "eucjpms", "sjis", "ujis"}, name) {
				// These have two codes for some characters. A key takes the one that the server writes.
				tables = append(tables, table+"_key")
				session.Exec(t, "CREATE TABLE "+table+"_key (id INT, c MEDIUMTEXT CHARSET "+name+", PRIMARY KEY (id, c(9)))",
					"INSERT INTO "+table+"_key SELECT id, CONVERT(c USING utf8mb4) FROM "+table)
			}
			if n := query(t, db.DB, "SELECT COUNT(*) FROM "+table+" WHERE c IS NULL OR CHAR_LENGTH(c) < 127"); n[0][0] != "0" {
				t.Errorf("%s has rows with next to no characters", table)
			}
		}
		f.verify(t, tables...)
	})
}
