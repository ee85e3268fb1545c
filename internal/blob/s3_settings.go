package blob

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"

	"github.com/spillway-db/spillway/internal/config"
)

const (
	awsEndpoint = "s3.amazonaws.com"
	maxAttempts = 4
)

// clientOptions fills what cfg leaves unsaid from the environment, and then from AWS's shared files.
//
// Credentials are only ever static keys. Nothing here asks a metadata service,
// signs in or runs a program, and without keys requests go unsigned.
func clientOptions(cfg config.S3) (host string, opts *minio.Options, err error) {
	if cfg.AccessKey+cfg.SecretKey == "" {
		cfg.AccessKey, cfg.SecretKey, cfg.SessionToken = os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY"), os.Getenv("AWS_SESSION_TOKEN")
	}
	if cfg.AccessKey+cfg.SecretKey == "" {
		if cfg, err = withProfile(cfg); err != nil {
			return "", nil, err
		}
	}
	if (cfg.AccessKey == "") != (cfg.SecretKey == "") {
		return "", nil, errors.New("an S3 access key and its secret key must be given together")
	}
	opts = &minio.Options{
		Creds:  credentials.NewStaticV4(cfg.AccessKey, cfg.SecretKey, cfg.SessionToken),
		Region: cmp.Or(cfg.Region, regionOfEnvironment()), Secure: !cfg.NoTLS, MaxRetries: maxAttempts,
	}
	if cfg.PathStyle != nil {
		opts.BucketLookup = map[bool]minio.BucketLookupType{true: minio.BucketLookupPath, false: minio.BucketLookupDNS}[*cfg.PathStyle]
	}
	host = cmp.Or(cfg.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), awsEndpoint)
	if strings.Contains(host, "://") {
		u, err := url.Parse(host)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || strings.Trim(u.Path, "/") != "" {
			return "", nil, errors.New("the S3 endpoint must be like host:port or https://host:port")
		}
		host, opts.Secure = u.Host, u.Scheme == "https"
	}
	return host, opts, nil
}

func regionOfEnvironment() string {
	return cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
}

// withProfile takes the keys, and the region if none is set, from the profile that AWS_PROFILE names.
func withProfile(cfg config.S3) (config.S3, error) {
	name := cmp.Or(os.Getenv("AWS_PROFILE"), "default")
	values, found := map[string]string{}, false
	for _, shared := range [][2]string{{"AWS_CONFIG_FILE", "config"}, {"AWS_SHARED_CREDENTIALS_FILE", "credentials"}} {
		path := os.Getenv(shared[0])
		if home, err := os.UserHomeDir(); path == "" && err == nil {
			path = filepath.Join(home, ".aws", shared[1])
		}
		text, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return cfg, fmt.Errorf("the AWS profiles are unreadable: %w", err)
		}
		file, err := ini.LoadSources(ini.LoadOptions{AllowNestedValues: true}, text)
		if err != nil {
			return cfg, fmt.Errorf("%s is malformed", path) // The parser's message may quote a secret.
		}
		for _, section := range file.Sections() {
			if strings.TrimPrefix(section.Name(), "profile ") == name {
				found = true
				for _, key := range section.Keys() {
					values[key.Name()] = key.Value()
				}
			}
		}
	}
	cfg.AccessKey, cfg.SecretKey, cfg.SessionToken = values["aws_access_key_id"], values["aws_secret_access_key"], values["aws_session_token"]
	cfg.Region = cmp.Or(cfg.Region, regionOfEnvironment(), values["region"])
	if name != "default" && (!found || cfg.AccessKey == "") {
		return cfg, fmt.Errorf("the AWS profile %q has no access key; single sign-on, roles and credential programs are not supported", name)
	}
	return cfg, nil
}
