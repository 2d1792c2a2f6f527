# The four regimes under GNU Make:  make DATA=birds.zip
# Each program renames its folder into place when it is complete, so a folder is a sound target.
# Make compares only times: after changing MASKER, SIZE or TRAIN_FLAGS, choose another WORK.

WORK = work/make
MASKER = quick
SIZE = 224
SEEDS = 0 1 2
REGIMES = none classic cutout hybrid
TRAIN_FLAGS = --set equal_steps=true

ifndef DATA
$(error Name an archive of photos: make DATA=birds.zip)
endif
cells = $(foreach seed,$(SEEDS),$(REGIMES:%=%-$(seed)))
part = $(word $1,$(subst -, ,$*))
runs = $(cells:%=$(WORK)/runs/%)
evals = $(cells:%=$(WORK)/evals/%)

$(WORK)/report: $(evals)
	avocet compare $^ -o $@ --audit $(WORK)/audit

$(evals): $(WORK)/evals/%: $(WORK)/runs/% $(WORK)/set
	avocet eval $^ -o $@

$(runs): $(WORK)/runs/%: $(WORK)/set
	avocet train $< -o $@ --regime $(call part,1) --seed $(call part,2) --audit $(WORK)/audit $(TRAIN_FLAGS)

$(WORK)/set: $(WORK)/masked $(WORK)/audit
	avocet shards split $< -o $@ --audit $(WORK)/audit

$(WORK)/audit: $(WORK)/masked
	avocet shards audit $< -o $@

$(WORK)/masked: $(WORK)/photos
	avocet mask $< -o $@ --model $(MASKER)

$(WORK)/photos: $(DATA)
	avocet ingest $< -o $@ --size $(SIZE)
