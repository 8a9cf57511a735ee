//! What a measure is made of: one observation for each case, and the values that are possible.

/// What one case contributes to a measure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Observation {
    /// The case is not in the measure's domain.
    Outside,
    /// It is in the domain, with no value. Each bound assumes the worst that its stratum allows.
    Missing,
    /// It may or may not be in the domain. Each bound assumes the worst of both.
    Unplaced,
    Value(i8),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scale {
    /// Values 0 and 1.
    Rate,
    /// Values -1, 0 and 1: the candidate's indicator minus the reference's.
    Change,
}

impl Scale {
    pub fn least(self) -> i8 {
        match self {
            Self::Rate => 0,
            Self::Change => -1,
        }
    }

    /// The support of a stratum about which nothing is known.
    pub fn anything(self) -> Support {
        Support::Within(self.least(), 1)
    }
}

/// The values that are possible in a stratum *by construction*. Having seen no such case is not enough.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Support {
    /// No row of the stratum can be in the domain.
    Never,
    /// The least and the greatest value.
    Within(i8, i8),
}

impl Support {
    /// Keeps only whether the stratum is in the domain, for another measure over that domain.
    pub fn without_range(self, scale: Scale) -> Self {
        match self {
            Self::Never => Self::Never,
            Self::Within(..) => scale.anything(),
        }
    }
}
