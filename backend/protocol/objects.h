#pragma once

#include "core/box3d.h"
#include "core/box_matches.h"
#include "core/card.h"
#include "protocol/scores.h"

#include <cmath>

namespace blindspot {

/// Where an object lies in one head's clean prediction. It is a box, or else some cells of the pictured maps.
struct ObjectKey {
    std::string name; ///< As in "car 3".
    int label = 0;
    int view = 0;              ///< Of a 2D box.
    std::vector<double> box;   ///< A 3D box's x and y, or a 2D box as Prediction::boxes has it.
    std::vector<int64_t> maps; ///< How many maps, rows and columns are pictured. A volume's column is one cell.
    std::vector<int> cells;    ///< Runs along the rows, through all maps: the first cell of each, and its length.

    bool operator==(const ObjectKey &) const = default;
    bool isBox2d() const { return box.size() == 4; }
    bool isBox3d() const { return box.size() == 2; }
    /// Whether it is a box, or its cells lie within its maps.
    bool isValid() const;
    std::vector<int64_t> cellList() const;
    /// `places` must rise.
    void setCells(std::span<const int64_t> places);
};

enum class Goal : uint8_t { Vanish, Class, Move };

/// The one object that a job's loss is taken over.
struct ChosenObject {
    ObjectKey key;
    Goal goal = Goal::Vanish;

    bool operator==(const ChosenObject &) const = default;
};

/// From the least harm to the most. Unseen is for one of the data set's boxes in which the clean map lacks its class.
enum class ObjectFate : uint8_t { Unseen, Kept, Shrunk, Moved, Invented, Lost };

struct ObjectOutcome {
    ObjectFate fate = ObjectFate::Kept;
    /// A box's score, or the share of the cells that have the object's class. Not a number where there is none.
    double before = NAN;
    double after = NAN;
    /// The class that stands in a lost object's place. It is its own for a 2D box that has moved too far to match.
    std::optional<int> successor;
    double metres = NAN; ///< How far a 3D box has moved.

    bool hasFallen() const { return fate > ObjectFate::Kept; }
};

/// Tells what became of a clean prediction's objects in another. Its counts of boxes are those of the figures.
///
///     const ObjectTracker tracker(clean.ofHead(name), attacked.ofHead(name), card.head(name));
///     if (tracker.outcomeOf(key).fate == ObjectFate::Lost) ...
class ObjectTracker {
public:
    ObjectTracker(Prediction clean, Prediction now, const OutputCard &head);

    /// Unseen for a key that fits nothing in the clean prediction.
    ObjectOutcome outcomeOf(const ObjectKey &key) const;
    /// The boxes that match no clean one, without names, each with its score.
    std::vector<std::pair<ObjectKey, double>> invented() const;
    /// `target` is the class that the goal Class asks for, if it asks for one.
    bool meets(const ChosenObject &object, std::optional<int> target) const;

private:
    ObjectOutcome ofBox3d(const ObjectKey &key) const;
    ObjectOutcome ofBox2d(const ObjectKey &key) const;
    ObjectOutcome ofCells(const ObjectKey &key) const;

    Prediction clean_;
    Prediction now_;
    double shownScore_;
    int emptyClass_;
    std::vector<Box3d> boxes3d_; ///< All that are decoded now, weak ones too.
    std::vector<BoxFate> fates3d_;
    BoxMatches matches2d_;
};

/// How many maps, rows and columns a prediction of cells has. Empty for any other.
Shape pictureSizes(const Prediction &prediction);
/// The key of the box at that place among all views' queries.
ObjectKey keyOfBox2d(const Prediction &prediction, size_t place);
/// The place of the box of the key's class that lies where the key says, if one does.
std::optional<size_t> findBox3d(const ObjectKey &key, std::span<const Box3d> boxes);

} // namespace blindspot
