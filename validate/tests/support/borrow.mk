# Most C files compile the same in a test's variant of the program, such as one with another back
# end. So BORROW_OBJECTS_FROM names a finished build, from which all objects are taken but those of
# the sources in NOT_BORROWED.
ifdef BORROW_OBJECTS_FROM
BORROWED_SOURCES := $(filter-out $(NOT_BORROWED) src/backend/device/energy.c,$(SOURCES))
$(BORROWED_SOURCES:%.c=$(BUILD)/%.o): $(BUILD)/%.o: $(BORROW_OBJECTS_FROM)/%.o
	@mkdir -p $(@D)
	@cp $< $@
endif
