// Package sqlstate names the error codes of the target's engines, as postgres.Code returns them.
package sqlstate

// Class returns the first two characters of a code.
func Class(code string) string { return code[:min(2, len(code))] }

// The classes.
const (
	ClassConnection    = "08"
	ClassCardinality   = "21"
	ClassData          = "22"
	ClassIntegrity     = "23"
	ClassAuthorization = "28"
	ClassCheckOption   = "44"
	ClassResources     = "53"
	ClassOperator      = "57"
	ClassSystem        = "58"
	ClassPLpgSQL       = "P0"
)

// PostgreSQL's codes, in their order.
const (
	ProtocolViolation        = "08P01"
	FeatureNotSupported      = "0A000"
	StringTooLong            = "22001"
	NumberOutOfRange         = "22003"
	SequenceExhausted        = "2200H"
	BadCopyFormat            = "22P04"
	UntranslatableCharacter  = "22P05"
	NotNullViolation         = "23502"
	ForeignKeyViolation      = "23503"
	UniqueViolation          = "23505"
	CheckViolation           = "23514"
	ReadOnlyTransaction      = "25006"
	IdleInTransactionTimeout = "25P03"
	TransactionTimeout       = "25P04"
	DependentObjects         = "2BP01"
	UndefinedDatabase        = "3D000"
	UndefinedSchema          = "3F000"
	SerializationFailure     = "40001"
	CompletionUnknown        = "40003"
	DeadlockDetected         = "40P01"
	InsufficientPrivilege    = "42501"
	SyntaxError              = "42601"
	InvalidColumnDefinition  = "42611"
	DuplicateColumn          = "42701"
	UndefinedColumn          = "42703"
	UndefinedObject          = "42704"
	DuplicateObject          = "42710"
	DatatypeMismatch         = "42804"
	InvalidForeignKey        = "42830"
	UndefinedFunction        = "42883"
	UndefinedTable           = "42P01"
	DuplicateSchema          = "42P06"
	DuplicateTable           = "42P07"
	NoConflictIndex          = "42P10"
	InvalidTableDefinition   = "42P16"
	InvalidObjectDefinition  = "42P17"
	IndeterminateCollation   = "42P22"
	DiskFull                 = "53100"
	OutOfMemory              = "53200"
	TooManyConnections       = "53300"
	ProgramLimitExceeded     = "54000"
	ObjectNotReady           = "55000"
	LockNotAvailable         = "55P03"
	QueryCanceled            = "57014"
	CannotConnectNow         = "57P03"
	RaiseException           = "P0001"
	InternalError            = "XX000"
)

// CockroachDB's codes.
const (
	// SchemaLocked refuses DDL on a table that has schema_locked.
	SchemaLocked = "57000"
	// Uncategorized is for errors without a code, such as an unavailable range or backpressure.
	Uncategorized = "XXUUU"
)

// DSQL's codes for a transaction that has lost to another.
const (
	DataConflict   = "OC000"
	SchemaConflict = "OC001"
)
