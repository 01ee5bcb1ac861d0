package cli

import (
	"github.com/urfave/cli/v2"

	"ringsync/internal/digest"
	"ringsync/internal/job"
)

func hashCommand(*terminal) *cli.Command {
	return &cli.Command{Name: "hash", Usage: "make a manifest of the files in DIR", UsageText: "ringsync hash [flags] DIR", Hidden: true}
}

func hashFlag(category string) cli.Flag {
	return valueFlag(category, "hash", "the manifest's hash, by `NAME`: xxh128, sha256, sha1, md5 or blake3")
}

func readHash(c *cli.Context, spec *job.Spec) error {
	spec.Hash = digest.Algorithm(c.String("hash"))
	return nil
}
