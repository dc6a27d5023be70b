package target

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/jackc/pgx/v5"
)

var dsqlHost = regexp.MustCompile(`\.dsql[^.]*\.([a-z0-9-]+)\.on\.aws$`)

// regionOf returns the region in a DSQL host name, or nothing for any other host.
func regionOf(host string) string {
	if match := dsqlHost.FindStringSubmatch(host); match != nil {
		return match[1]
	}
	return ""
}

// tokenSigner gives each new DSQL connection an IAM token as its password.
type tokenSigner struct {
	region string

	mu       sync.Mutex
	provider aws.CredentialsProvider
}

func (s *tokenSigner) sign(ctx context.Context, conn *pgx.ConnConfig) error {
	credentials, err := s.credentials(ctx)
	if err != nil {
		return fmt.Errorf("find AWS credentials for DSQL (set AWS_PROFILE, or the access key variables): %w", err)
	}
	conn.Password, err = signToken(ctx, credentials, s.region, conn.Host, conn.User, time.Now())
	return err
}

func (s *tokenSigner) credentials(ctx context.Context) (aws.Credentials, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.provider == nil {
		loaded, err := config.LoadDefaultConfig(ctx, config.WithRegion(s.region))
		if err != nil {
			return aws.Credentials{}, err
		}
		s.provider = loaded.Credentials
	}
	return s.provider.Retrieve(ctx)
}

func signToken(ctx context.Context, credentials aws.Credentials, region, host, user string, now time.Time) (string, error) {
	action, life := "DbConnect", 15*time.Minute
	if user == "admin" {
		action = "DbConnectAdmin"
	}
	if credentials.CanExpire {
		life = min(life, credentials.Expires.Sub(now))
	}
	query := url.Values{"Action": {action}, "X-Amz-Expires": {strconv.Itoa(int(life.Seconds()))}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+host+"?"+query.Encode(), nil)
	if err != nil {
		return "", err
	}
	emptyBody := sha256.Sum256(nil)
	signed, _, err := v4.NewSigner().PresignHTTP(ctx, credentials, request, hex.EncodeToString(emptyBody[:]), "dsql", region, now.UTC())
	return strings.TrimPrefix(signed, "https://"), err
}
